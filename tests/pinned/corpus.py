"""A small but wide corpus. Add a filing for each new path that the logic takes."""

import json

BATTERY = {
    "title": "Battery pack with a cooling plate",
    "abstract": "Lithium-ion cells stand on an aluminium plate through which a coolant is pumped.",
    "filing_date": "2022-03-01",
}
ANTIBODY = {"title": "Monoclonal antibody that binds a tumour antigen", "filing_date": "2019-11-30"}
EVERY_FIELD = {
    "claims": ["1. A battery pack comprising cells.", "2. The pack of claim 1, with a lid."],
    "priority_date": "2021-03-02",
    "national_stage_date": "2023-08-30",
    "publication_date": "2024-02-01",
    "parent_types": ["NST", "PRO"],
    "foreign_priority": True,
    "prioritized": False,
    "first_inventor_country": "de",
    "cpc": ["Y02E 60/10", "h01m  10/613", "B60L58/26"],
    "ipc": ["H01M10/613"],
    "num_inventors": 2,
    "num_applicants": 1,
    "num_backward_citations": 8,
    "num_npl_citations": 0,
    "num_forward_citations": 3,
    "family_size": 4,
    "family_countries": ["US", "EP"],
    "application_number": "18/000,001",
    "applicants": ["Fictional Cells GmbH"],
    "assignee": "Fictional Motors, Inc.",
    "metadata": {"big": 2**70, "nested": [{"\xe9": None}]},
}

FILINGS = {
    "every field": BATTERY | EVERY_FIELD,
    "title only": {"title": "Kettle"},
    "facts only": {"cpc": ["G06N3/08"], "num_claims": 20, "filing_date": "2020-05-05"},
    "nothing": {},
    "soft hyphens": {
        "title": "So\xadlid electro\xad\nlyte for a lith\u2060ium bat\u200btery",
        "claims": ["1. A meth\xadod of char\xadging.", "2. The method of cla\xadim 1."],
    },
    "ligatures": {"title": "\ufb02uid \ufb01lter with a ba\ufb04e and na\xefve CO\u2082 sensors"},
    "capitals and markup": {"title": "WIRELESS <i>HANDOVER</i> OF 5G-NR UEs &amp; BASE STATIONS"},
    "german": {"title": "Verfahren und Vorrichtung zum K\xfchlen einer Batterie", **EVERY_FIELD},
    "chinese": {"title": "\u7535\u6c60\u51b7\u5374\u88c5\u7f6e", "num_claims": 5},
    "nonsense": {"title": "asdf qwer zxcv", "filing_date": "2022-03-01"},
    "claim types": {
        "claims": [
            "1. A process for making a polymer, comprising heating a monomer.",
            "2. A polymer obtained by the process of claim 1.",
            "3. Use of the polymer of claim 2 as a coating.",
            "4. A non-transitory computer-readable medium storing instructions.",
            "5. A system comprising a processor and a memory.",
            "6. A pharmaceutical composition comprising a peptide.",
            "7. A tray for holding cells.",
        ]
    },
    "amended claims": {
        "claims": [
            "What is claimed is:",
            "1-3. (canceled)",
            "4. (Currently Amended) A pump comprising a rotor.",
            "5. (Withdrawn) The pump of claim [[1]] 4.",
            "6. (New) The pump of claim 2.",
            "",
        ]
    },
    "odd references": {
        "claims": [
            "1. A valve.",
            "2. The valve of claim 3.",
            "3. A valve according to any one of the preceding claims.",
            "3. The valve of claims 1 to 3 or 9.",
        ]
    },
    "claims as one text": {"claims": "We claim: 1. A lamp with 2. 5 mm wires. 2. A lamp as in 1."},
    "unnumbered claims": {"claims": "A method of baking bread.\n\nThe method of claim 1, twice."},
    "european": ANTIBODY | {"id": "EP9999999A1", "ipc": ["C07K16/30"]},
    "named office": ANTIBODY | {"office": "uspto", "parent_types": ["CON"], "prioritized": True},
    "design": {"id": "USD9999999S1", "title": "Chair", "filing_date": "2022-03-01"},
    "granted": ANTIBODY | {"id": "US99999999B2"},
    "dates out of order": ANTIBODY | {"publication_date": "2018-01-04", "parent_types": ["NST"]},
    "pending too long": ANTIBODY | {"publication_date": "2045-01-05"},
    "filed in 2102": ANTIBODY | {"filing_date": "2102-03-01"},
    "entered in 1921": ANTIBODY | {"national_stage_date": "1921-03-01"},
    "plain meanings": {
        "title": ["Kettle"],
        "filing_date": "25.07.2021",
        "publication_date": "2023-01-26Z",
        "num_backward_citations": "1,200",
        "cpc": "A47J 27/21; H05B3/82",
        "parent_types": "divisional",
    },
    "bad values": {
        "title": "Kettle \ud83d with a whistle",
        "claims": ["A kettle.", None, "The kettle of claim 1."],
        "filing_date": "0001-01-01",
        "num_inventors": -1,
        "cpc": [None, "A47J27/21"],
        "applicants": ["Fictional Kettles Ltd.", None],
        "metadata": "urgent",
    },
}
EVENTS = {name: json.dumps({"id": name} | each).encode() for name, each in FILINGS.items()}
