"""Each kind of classifier, trained by the command and then chosen by the setting."""

import gzip
import json

import numpy as np
import pytest

import patentstream
from patentstream_models.errors import ModelFilesError, TrainingDataError
from patentstream_models.events.filing import TrainingRow
from patentstream_models.training.classifier.examples import collect
from patentstream_models.training.classifier.fasttext import read_vectors
from patentstream_models.training.classifier.scheme import read_scheme
from patentstream_models.training.common import is_held_out
from tests.support import encoded, examples, need_encoder, real_rows, run


def titles(count):
    """Real titles from three far-apart subclasses, which any working network tells apart."""
    rows = real_rows("applications-2023/train")
    chosen = [row for row in rows if row["cpc"][0][:4] in ("H01M", "A61K", "H04W")][:count]
    return [{"id": row["id"], "title": row["title"], "cpc": row["cpc"][:1]} for row in chosen]


def train(folder, rows, *options):
    lines = b"\n".join(map(encoded, rows))
    return json.loads(
        run("train", "classifier", "-", "--output", folder, *options, stdin=lines).stdout
    )


@pytest.mark.parametrize("name", ["bi-lstm", "cnn", "cnn-bilstm"])
def test_the_papers_networks_learn_and_serve(tmp_path, name):
    manifest = train(tmp_path, titles(400), "--classifier", name)

    [event] = patentstream.enrich(examples()[17:18], models_dir=tmp_path, classifier=name)
    assert manifest["metrics"]["top1"] > 0.75
    assert event.models.classifier == manifest["version"]
    assert event.classification.subclasses[0].code == "H01M"
    assert event.classification.explanation.words
    assert event.classification.climate_probability is None


def test_accurate_learns_on_an_encoder_in_a_folder(tmp_path):
    folder = need_encoder()
    accurate = train(tmp_path, titles(100), "--classifier", "accurate", "--encoder", folder)

    [event] = patentstream.enrich(
        examples()[17:18], models_dir=tmp_path, classifier="accurate", encoder_dir=folder
    )
    assert accurate["metrics"]["top1"] > 0.75
    assert event.models.classifier == accurate["version"]
    with pytest.raises(ModelFilesError, match="Name that folder in the setting encoder_dir"):
        patentstream.enrich([], models_dir=tmp_path, classifier="accurate")


def test_a_wrong_choice_gets_a_message(tmp_path):
    untrained = run("enrich", "--classifier", "cnn", "-", stdin=b"", status=1)
    unknown = run("enrich", "--classifier", "bert", "-", stdin=b"", status=1)
    misplaced = run("train", "classifier", "-", "--output", tmp_path, "--encoder", "x", status=2)

    assert "train classifier --classifier cnn" in untrained.stderr
    assert "'fast', 'accurate', 'bi-lstm', 'cnn' or 'cnn-bilstm'" in unknown.stderr
    assert "--encoder does not apply to the classifier fast" in misplaced.stderr


@pytest.fixture(scope="module")
def fasttext(tmp_path_factory):
    """Files that fastText itself has trained."""
    from fasttext import train_unsupervised

    folder = tmp_path_factory.mktemp("fasttext")
    (folder / "text").write_text("\n".join(row["abstract"].lower() for row in examples()))
    options = {"dim": 12, "minCount": 1, "minn": 1, "bucket": 500, "epoch": 1, "thread": 1}
    model = train_unsupervised(str(folder / "text"), verbose=0, **options)
    model.save_model(str(folder / "en.bin"))

    def vector_of(word):
        """`get_word_vector` would scale it to unit length."""
        return model.get_input_matrix()[model.get_subwords(word)[1]].mean(0)

    lines = [" ".join([word, *map(str, vector_of(word)), ""]) for word in model.words]
    (folder / "en.vec").write_text("\n".join([f"{len(lines)} 12", *lines, ""]))
    for name in "en.bin", "en.vec":
        (folder / f"{name}.gz").write_bytes(gzip.compress((folder / name).read_bytes()))
    return folder, vector_of


@pytest.mark.parametrize("file", ["en.bin", "en.bin.gz", "en.vec", "en.vec.gz"])
def test_fasttext_vectors_load(fasttext, file):
    folder, vector_of = fasttext
    unknown = ["nanobattery", "bättery", "电池"]

    known, *others = read_vectors(folder / file, ["battery", *unknown])

    assert known == pytest.approx(vector_of("battery"), abs=1e-6)
    for word, vector in zip(unknown, others, strict=True):
        assert vector == pytest.approx(vector_of(word) * (".bin" in file), abs=1e-6)


@pytest.mark.parametrize("file", ["en.bin", "en.bin.gz", "en.vec", "en.vec.gz"])
@pytest.mark.parametrize("share", [0, 0.001, 0.05, 0.5])
def test_fasttext_vectors_that_are_cut_short_are_refused(fasttext, tmp_path, file, share):
    whole = (fasttext[0] / file).read_bytes()
    (tmp_path / file).write_bytes(whole[: int(share * len(whole))])

    with pytest.raises(TrainingDataError, match="cut short"):
        read_vectors(tmp_path / file, ["battery"])


def test_a_network_takes_its_width_from_the_vectors(fasttext, tmp_path):
    from patentstream_models.repository import store

    train(tmp_path, titles(100), "--classifier", "cnn", "--vectors", fasttext[0] / "en.bin")

    assert store.load("classifier-cnn", tmp_path).tensors["embedding.table"].shape[1] == 12


@pytest.mark.parametrize("file", ["notes.vec", "notes.bin"])
def test_a_file_that_is_not_fasttexts_is_refused(tmp_path, file):
    (tmp_path / file).write_text("battery anode cathode\n" * 50)

    with pytest.raises(TrainingDataError, match="not in fastText's"):
        read_vectors(tmp_path / file, ["battery"])


def test_the_scheme_is_read_without_its_references_to_other_subclasses(tmp_path):
    lines = ["symbol\ttitle", "A\tLIFE", "A47J\tPOTS (spoons (wooden) A47G)", "A47J27/00\tKettles"]
    (tmp_path / "scheme.tsv").write_text("\r\n".join([*lines, "Y02E\tTAG"]), "utf-8-sig")

    scheme = read_scheme(tmp_path / "scheme.tsv")

    assert {code: [t.strip() for t in each] for code, each in scheme.items()} == {
        "A47J": ["POTS", "Kettles"]
    }


def rows(prefix, count, cpc):
    names = [f"{prefix} {chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(count)]
    return [TrainingRow(id=name, title=name, cpc=cpc) for name in names]


def test_no_held_out_row_is_trained_on_through_another_file():
    stream, sample = rows("stream", 100, ["A01B1/00"]), rows("sample", 100, ["B01D1/00", "Y02E"])
    same_title = [row.model_copy(update={"id": row.id + " again"}) for row in stream]
    same_number = [row.model_copy(update={"title": "other"}) for row in sample]

    corpus = collect([stream, same_title, same_number], sample)

    kept = [sum(not is_held_out(row) for row in each) for each in (stream, stream, sample)]
    assert np.bincount(corpus.source).tolist() == kept
    assert len(corpus.validation) == 100 - kept[0]


def test_a_file_without_climate_tags_says_nothing_about_them():
    mixed = rows("tagged", 10, ["B01D1/00", "Y02E10/50"]) + rows("plain", 10, ["B01D1/00"])

    corpus = collect([rows("stream", 100, ["A01B1/00"]), mixed])

    assert np.isnan(corpus.tagged[corpus.source == 0]).all()
    assert corpus.tagged[corpus.source == 1].tolist() == [1] * 10 + [0] * 10
