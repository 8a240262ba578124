"""Tagged files: their parts of speech, their lemmas, and the relations found from tags alone."""

import io

import pytest

from app.formats.blocks import ReaderOptions
from app.formats.readers import annotate_chunks, split_corpus_file
from tests.formats.reader_helpers import read_block
from tests.nlp.trees import format_instances, split_instances


def read_blocks(language, *texts, columns=None):
    """Read files in one batch. A text is `word/tag[/lemma]` tokens, separated by spaces."""
    options = ReaderOptions(language, columns=columns and tuple(columns.split(",")))
    files = (io.BytesIO(text.replace(" ", "\n").replace("/", "\t").encode()) for text in texts)
    return annotate_chunks(
        [chunk for file in files for chunk in split_corpus_file("a.vrt", file, options)], options
    )


ENGLISH_WORDS = (
    "The court gave up its old claims . Plans which fail . "
    "Hard decisions were not taken by judges ."
)
ENGLISH_RELATIONS = (
    "subject fail Plans; object gave claims; subject gave court; modifier claims old; "
    "modifier decisions Hard; object taken decisions; subject taken judges"
)


@pytest.mark.parametrize(
    "tags",
    [
        "DT NN VBD RP PRP$ JJ NNS . NNS WDT VBP . JJ NNS VBD RB VBN IN NNS .",
        "AT0 NN1 VVD AVP DPS AJ0 NN2 PUN NN2 DTQ VVB PUN AJ0 NN2 VBD XX0 VVN-VVD PRP NN2 PUN",
        "AT NN1 VVD RP APPGE JJ NN2 . NN2 DDQ VV0 . JJ NN2 VBDR XX VVN II NN2 .",
        "at nn vbd rp pp$ jj nns . nns wdt vb . jj-hl nns-hl bed-hl *-hl vbn-hl in-hl nns-hl .",
    ],
    ids=["Penn", "CLAWS 5", "CLAWS 7", "Brown"],
)
def test_english_tagsets_give_the_same_relations_even_without_lemmas(tags):
    pairs = zip(ENGLISH_WORDS.split(), tags.split(), strict=True)
    (block,) = read_blocks("en", " ".join(map("/".join, pairs)))
    assert format_instances(block.tokens) == split_instances(ENGLISH_RELATIONS)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "de",
            "Die/ART.Def.Acc.Sg.Fem/die schwere/ADJA.Pos.Acc.Sg.Fem/schwer "
            "Wahl/N.Reg.Acc.Sg.Fem/Wahl traf/VFIN.Full.3.Sg.Past.Ind/treffen "
            "die/ART.Def.Nom.Sg.Fem/die Jury/N.Reg.Nom.Sg.Fem/Jury ./SYM.Pun.Sent/.",
            "modifier Wahl schwere; object traf Wahl; subject traf Jury",
        ),
        (
            "fr",
            "Le/DET:ART/le juge/NOM/juge a/VER:pres/avoir pris/VER:pper/prendre une/DET:ART/un "
            "décision/NOM/décision difficile/ADJ/difficile ./SENT/. La/DET:ART/le loi/NOM/loi "
            "est/VER:pres/être votée/VER:pper/voter ./SENT/. Le/DET:ART/le train/NOM/train "
            "est/VER:pres/être arrivé/VER:pper/arriver ./SENT/.",
            "subject pris juge; object pris décision; modifier décision difficile; "
            "object votée loi; subject arrivé train",
        ),
        (
            "it",
            "Il/DET:def/il giudice/NOM/giudice ha/VER:pres/avere preso/VER:pper/prendere "
            "una/DET:indef/una decisione/NOM/decisione difficile/ADJ/difficile ./SENT/. "
            "Vive/VER:pres/vivere nella/PRE:det/nel città/NOM/città ./SENT/.",
            "subject preso giudice; object preso decisione; modifier decisione difficile; "
            "pp_verb Vive in città",
        ),
        (
            "es",
            "El/ART/el juez/NC/juez ha/VHfin/haber tomado/VLadj/tomar una/ART/un "
            "decisión/NC/decisión difícil/ADJ/difícil ./FS/.",
            "subject tomado juez; object tomado decisión; modifier decisión difícil",
        ),
        (
            "nl",
            "De/det__art/de rechter/nounsg/rechter heeft/verbpressg/hebben een/det__art/een "
            "moeilijk/adj/moeilijk besluit/nounsg/besluit genomen/verbpapa/nemen ./$./. "
            "De/det__art/de wet/nounsg/wet wordt/verbpressg/worden gewijzigd/verbpapa/wijzigen",
            "subject genomen rechter; object genomen besluit; modifier besluit moeilijk; "
            "object gewijzigd wet",
        ),
        (
            "nl",
            "Hij/pronpers/hij neemt/verbpressg/nemen een/det__art/een besluit/nounsg/besluit",
            "object neemt besluit",
        ),
        (
            "sl",
            "Težko/Agpfsa/težek odločitev/Ncfsa/odločitev je/Va-r3s-n/biti "
            "sprejela/Vmep-sf/sprejeti vlada/Ncfsn/vlada ./Z/.",
            "modifier odločitev Težko; object sprejela odločitev; subject sprejela vlada",
        ),
        (
            "cs",
            "Nový/AAIS4----1A----/nový zákon/NNIS4-----A----/zákon "
            "přijala/VpQW---XR-AA---/přijmout "
            "vláda/NNFS1-----A----/vláda státu/NNIS2-----A----/stát ./Z:-------------/.",
            "modifier zákon Nový; object přijala zákon; subject přijala vláda; "
            "possessive vláda státu",
        ),
    ],
    ids=["de", "fr", "it", "es", "nl", "nl, short", "sl", "cs"],
)
def test_relations_from_tags_alone(language, text, expected):
    (block,) = read_blocks(language, text)
    assert block.unmapped_tags == {}
    assert format_instances(block.tokens, language) == split_instances(expected)


def test_each_file_of_a_batch_has_its_own_tagset():
    texts = ("she/PRP will/MD", "the/AT first/MD dog/NN1", "dogs/QQ bark/ZZZ ./.")
    blocks = read_blocks("en", *texts, columns="word,tag")
    assert [block.tokens["upos"].to_list() for block in blocks] == [
        ["PRON", "AUX"],
        ["DET", "ADJ", "NOUN"],
        ["X", "X", "PUNCT"],
    ]
    assert [block.unmapped_tags for block in blocks] == [{}, {}, {"QQ": 1, "ZZZ": 1}]


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        (
            "cats/cat-n eat/eat-v well/well-a big/big-j the/the-x ./.-x",
            None,
            "NOUN VERB ADV ADJ X PUNCT",
        ),
        ("big/Q1/big-a well/Q2/well-r", None, "ADJ ADV"),
        ("in/in-p it/it-d", "word,lempos", "ADP PRON"),
        ("Ann/NP/Ann-n is/VBZ/be-v ok/QQ/ok-j", None, "PROPN AUX ADJ"),
        ("cats/Q1/cat/cat-n eat/Q2/eat/eat-v", None, "NOUN VERB"),
    ],
)
def test_the_lempos_suffix_applies_where_the_tag_has_no_mapping(text, columns, expected):
    (block,) = read_blocks("en", text, columns=columns)
    assert (block.tokens["upos"].to_list(), block.unmapped_tags) == (expected.split(), {})
    assert not block.tokens["lemma"].str.contains("-").any()


def test_placeholder_and_ambiguous_lemmas_are_resolved():
    cases = [
        ("12", "@card@", "12"),
        ("3.", "@ord@", "3."),
        ("Xy", "<unknown>", "Xy"),
        ("Xz", "&lt;UNKNOWN&gt;", "Xz"),
        ("7", "[number]", "7"),
        (",", "--", ","),
        ("fällt", "fallen|fällen", "fallen"),
        ("fällen", "fallen|fällen", "fällen"),
        ("sie", "Sie|sie", "sie"),
        ("Sommes", "sommer|être", "être"),
        ("dogs", "|dog|", "dog"),
        ("gav", "|ge:12|giva|", "ge"),
        ("Qq", "|", "Qq"),
        ("Qr", "<unknown>|", "Qr"),
        ("|", "|", "|"),
        ("a|b", "a|b", "a|b"),
        ("@ann", "@ann", "@ann"),
        ("o’clock", "o’clock", "o'clock"),
    ]
    text = " ".join(f"{word}/NN/{lemma}" for word, lemma, _ in cases)
    (block,) = read_blocks("de", text, columns="word,tag,lemma")
    assert block.tokens["lemma"].to_list() == [expected for *_, expected in cases]


def test_a_column_of_lemma_sets_is_recognized():
    (block,) = read_blocks("en", "Dogs/NNS/|dog| bark/VBP/|bark| " * 6)
    assert set(block.tokens["lemma"]) == {"dog", "bark"}


def test_prague_lemmas_lose_their_comments():
    lemmas = ["stát-1_^(státní_útvar)", "Praha_;G", "tři`3", "e-mail"]
    text = " ".join(f"a/NNIS1-----A----/{lemma}" for lemma in lemmas)
    (block,) = read_blocks("cs", text, columns="word,tag,lemma")
    assert block.tokens["lemma"].to_list() == ["stát", "Praha", "tři", "e-mail"]
    assert block.tokens["upos"].to_list() == ["NOUN", "PROPN", "NOUN", "NOUN"]


@pytest.mark.parametrize("attribute", ['msd="Ncfsn"', 'ana="mte:Ncfsn"'])
def test_multext_tags_in_tei(attribute):
    text = f'<TEI><text><p><w lemma="vlada" {attribute}>Vlada</w></p></text></TEI>'
    assert read_block(text, "a.xml", "sl").tokens.select("tag", "upos").rows() == [
        ("Ncfsn", "NOUN")
    ]
