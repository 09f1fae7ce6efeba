"""The word lists of the rules: nouns that name a type, and the markers around a claim's target."""

from patentstream_models.events.claims import ClaimType
from patentstream_models.text.plurals import plural

KNOWN_WORDS: set[str] = set()
"""Every word of the lists below. The rules cannot tell any other words apart."""


def _words(text: str) -> frozenset[str]:
    KNOWN_WORDS.update(text.split())
    return frozenset(text.split())


def _with_plurals(nouns: dict[ClaimType, str]) -> dict[str, ClaimType]:
    return {
        form: claim_type
        for claim_type, text in nouns.items()
        for noun in text.split()
        for form in sorted(_words(f"{noun} {plural(noun)}"))
    }


# The paper's type words. "A process" is a `process` only where it makes something.
TYPE_NAMES = _with_plurals(
    {
        "method": "method process",
        "use": "use",
        "composition": "composition compound",
        "apparatus": "apparatus device",
        "system": "system",
    }
)

# Common nouns that belong to one type. Those that belong to two, such as "cell", "film", "kit" and
# "network", are left to the model.
TYPE_WORDS = TYPE_NAMES | _with_plurals(
    {
        "method": "algorithm methodology procedure technique",
        "composition": """
            acid additive adhesive alloy antibody bacterium catalyst conjugate copolymer derivative
            dispersion dye emulsion enzyme formulation herbicide immunoconjugate inhibitor ink
            material medicament microorganism mixture molecule nanoparticle oligonucleotide paint
            peptide plasmid polymer polynucleotide polypeptide powder protein reagent resin salt
            slurry solution steel substance vaccine vector virus
        """,
        "apparatus": """
            actuator adapter aircraft amplifier antenna appliance assembly battery cable camera
            capacitor cartridge catheter chair circuit circuitry clutch compressor computer
            connector container controller converter coupler decoder detector dispenser display
            encoder equipment generator holder instrument lamp machine mechanism microscope module
            motor nozzle panel printer processor pump reactor receiver robot sensor server
            spectrometer structure switch terminal tool transistor transmitter turbine unit valve
            vehicle
        """,
        "medium": "program programme software",
    }
)
TYPE_NAME_SET, TYPE_WORD_SET = frozenset(TYPE_NAMES), frozenset(TYPE_WORDS)
USE_NOUNS = _words("application")  # "Application of", in translations from Chinese

# These mean `composition` if a word of biology is near: "A host cell", but not "A memory cell".
BIOLOGICAL_NOUNS = frozenset(
    _with_plurals(
        {
            "composition": """
                animal cell construct culture line mammal media medium mouse organism part plant
                population seed strain tissue
            """
        }
    )
)
# These cancel that: "A flow cell comprising DNA probes" is equipment.
NOT_BIOLOGICAL = _words(
    "flow fuel electrochemical measuring measurement sample power production kit"
)
CRYSTALLINE, FORM = _words("crystalline crystal polymorphic"), _words("form")
BIOLOGY = r"""
    transgen|recombinant|genetic|genom|nucleic|nucleotide|peptide|plasmid|antibod|antigen|chimeric
    |cultivar|pluripotent|mammalian|bacterial|yeast|non.human|\b(?:dna\b|rna\b|genes?\b|host\ cell
    |stem\ cell|t.cell|(?:culture|growth)\ medi|tissue\ culture|vector\ (?:of|according)
    |variety\ (?!of)|inbred|(?:corn|maize|soybean|tomato)\ plant)
"""

# A medium is named by a phrase: one of the carriers, with one of the qualities before it.
MEDIA = _words("medium mediums media medias")
CARRIERS = MEDIA | _words("memory memories storage storages carrier product")
CARRIER_QUALITIES = _words(
    "readable usable useable accessible transitory nontransitory nontransient program programme "
    "software"
)
MEDIUM_WORDS = (
    CARRIERS
    | CARRIER_QUALITIES
    | _words("non tangible computer machine processor recording device devices")
)
# These name a medium only in some wordings.
GOODS, CODE = _words("article product"), _words("code instructions")
DEVICES, STORES = _words("device devices"), _words("storage memory")
CODE_QUALITIES = CARRIER_QUALITIES | _words("computer")

# A claim without one of these cannot be a `medium`. The parts may stand inside a longer word.
COMPUTING_PARTS = (
    "comput",
    "program",
    "software",
    "instruction",
    "readable",
    "processor",
    "memory",
)
COMPUTING_WORDS = _words("stored storing storage code data medium media")

CONJUNCTIONS, ARTICLES = _words("and or"), _words("a an")
COMMA, STOPS = _words(","), _words(": ; .")

START_MARKERS = (
    *(
        f"{article} {amount} of"
        for article in ("a", "the")
        for amount in ("plurality", "set", "pair", "kind", "type", "piece", "population")
    ),
    "the one or more",
    "the at least one",
    "one or more",
    "at least one",
    "an",
    "a",
    "the",
)

# The paper has separate end markers for dependent and independent claims. None of them can name a
# thing, so both sets apply to every claim here.
REFERRING_MARKERS = _words(
    "of to in as per according accordance pursuant claim claims claimed recited defined described"
)
# These can be part of a name too: "An image encoding device".
MARKERS_IN_NAMES = _words("containing storing encoding carrying implementing performing executing")
DEFINING_MARKERS = MARKERS_IN_NAMES | _words("""
    comprising comprises comprise comprised consisting consists contains having has including
    includes incorporating using utilizing employing embodying expressing
""")
END_MARKERS = (
    REFERRING_MARKERS
    | DEFINING_MARKERS
    | _words("""
        a an the said for on by with at from into within between under via through against without
        upon around about over across along near
        that which whose when where wherein whereby whereon thereof therefor is are being such
        further also especially particularly preferably substantially essentially adapted arranged
        configured designed capable operable operative suitable useful applicable characterized
        characterised selected represented stored encoded embodied tangibly
    """)
)
FIRST_WORD_MARKERS = _words("of according comprising")  # only these can leave a target empty
SET, AFTER_SET = _words("set"), _words("forth out")
# Fixed phrases, inside which a word such as "of" does not end the target.
SET_PHRASES = (
    "internet of things",
    "point of sale",
    "point of care",
    "time of flight",
    *(f"{what} on {a}chip" for what in ("system", "lab") for a in ("a ", "a", "")),
    *(
        f"{source} to {result}"
        for source in ("analog", "digital", "dc", "ac", "time", "ready")
        for result in ("analog", "digital", "dc", "ac", "use")
    ),
)
NOT_PARTICIPLES = _words("bed seed feed sled led oled table cable crucible")
# A participle is an end marker where one of these follows: "mounted on", "driving a".
AFTER_PARTICIPLE = _words(
    "a an the said one two at to in on by with from for as of into within between therein "
    "thereon according using via through around over along upon"
)

MAKING_NOUNS = _words(
    "manufacturing manufacture production preparation fabrication fabricating producing making "
    "preparing synthesis"
)
MAKING_VERBS = r"mak|manufactur|produc|prepar|fabricat|form|synthes[ie]"
# Intangible results: "A method of producing an image" is a `method`, not a `process`.
INTANGIBLES = _words("""
    audio bitstream call code connection content data database decision document estimate file image
    index list map message model output patient payment prediction program query recommendation
    report representation schedule signal sound speech video
""")
