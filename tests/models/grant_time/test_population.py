import numpy as np
import pytest

import patentstream
from patentstream_models.errors import TrainingDataError
from patentstream_models.grant_time.population import SECTORS as SECTOR_NAMES
from patentstream_models.grant_time.population import Population
from patentstream_models.training.grant_time.population_table import updated_levels
from tests.models.outcomes import command
from tests.support import filing

SECTORS = """period,sector,median_lag_days,count
2015,Chemistry,1200,100
2015,Instruments,800,100
2020,Chemistry,1200,100
2020,Instruments,800,100
"""
YEARS = "year,median_lag_days\n2025,1050\n2026,1100\n"


@pytest.fixture
def read(tmp_path):
    def read(*tables):
        paths = [tmp_path / f"{number}.csv" for number in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            path.write_bytes(table if isinstance(table, bytes) else table.encode())
        return updated_levels({}, paths)

    return read


def level(levels, year, chemistry=0.0):
    sectors = np.array([[chemistry * (name == "Chemistry") for name in SECTOR_NAMES]])
    return round(np.exp(sum(Population(levels).log_levels(sectors, np.array([year]))))[0])


def test_a_yearly_table_keeps_the_other_years_and_the_sectors_ratios(read):
    levels = read(YEARS, SECTORS)

    assert [level(levels, year) for year in (2015.0, 2024.0, 2090.0)] == [1_000, 1_100, 1_100]
    assert level(levels, 2090.0, chemistry=1.0) == 1_320


def test_an_unsure_class_moves_the_level_less(read):
    assert 1_000 < level(read(SECTORS), 2020.0, chemistry=0.3) < 1_100


def test_the_latest_figure_counts_even_after_a_leap(read):
    assert level(read(SECTORS, "year,median_lag_days\n2021,2000\n"), 2030.0) == 2_000


@pytest.mark.parametrize(
    "table",
    [
        "Pendency\r\n\r\nYear;Median lag days\r\n2025;1050,0\r\n;\r\n2026;1 100\r\n",
        'note,median_lag_days,year\nrévisé,"1,100",2026\n,1050,2025.0\n'.encode("cp1252"),
        YEARS.replace(",", "\t").encode("utf-16"),
        YEARS.encode("utf-8-sig"),
    ],
)
def test_a_table_reads_the_same_as_a_spreadsheet_saves_it(read, table):
    assert read(SECTORS, table) == read(SECTORS, YEARS)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SECTORS + "2025,Chemistry,0,10\n", "line 6: median_lag_days should be positive"),
        (YEARS + "2027,1.100\n", "line 4: median_lag_days should be positive, 100 to"),
        (YEARS + "2027\n", "line 4: median_lag_days"),
        (YEARS + "2025,990\n", "line 4: repeats line 2"),
        ("year,median_lag_days\n", "no rows"),
        ("year,days\n2025,1000\n", "with the columns year, median_lag_days"),
    ],
)
def test_a_faulty_table_is_refused(read, table, message):
    with pytest.raises(TrainingDataError, match=message):
        read(SECTORS, table)


def test_an_unknown_sector_is_reported(read, caplog):
    read(SECTORS.replace("2020,Chemistry", "2020,Chemstry"))

    assert "line 4: 'Chemstry' is none of" in caplog.text


def test_a_user_updates_the_level_without_any_training_data(tmp_path):
    for name, days in (("slow", 1_500), ("fast", 750)):
        (table := tmp_path / f"{name}.csv").write_text(f"year,median_lag_days\n2028,{days}\n")
        command("train", "grant-time", "--population", table, "--output", tmp_path / name)

    slow, fast = (
        patentstream.enrich([filing(filing_date="2030-01-01")], models_dir=tmp_path / name)[0]
        for name in ("slow", "fast")
    )

    assert slow.grant_time.median_days == pytest.approx(2 * fast.grant_time.median_days, rel=0.01)
