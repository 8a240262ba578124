import pytest

from tests.formats.reader_helpers import (
    capture_read_error,
    list_documents,
    list_sentences,
    read_block,
    read_raw_documents,
    reconstruct_text,
)

HEADER = """<teiHeader><fileDesc>
<titleStmt><title type="sub">Sub</title><title type="main">Fish &amp; Chips</title>
<author><forename>Ada</forename><surname>Ash</surname><idno>12</idno></author></titleStmt>
<publicationStmt><date when="2021"/></publicationStmt>
<sourceDesc><bibl><date>May 1887</date></bibl></sourceDesc></fileDesc></teiHeader>"""
METADATA = {"title": "Fish & Chips", "author": "Ada Ash", "date": "May 1887", "year": "1887"}


def build_tei(body, attributes=""):
    namespace = 'xmlns="http://www.tei-c.org/ns/1.0"'
    return f"<TEI {namespace} {attributes}>{HEADER}<text><body>{body}</body></text></TEI>"


def test_the_header_is_metadata_and_not_text():
    assert read_raw_documents(build_tei("<p>Hello.</p>"), "a.xml") == [
        ("a.xml", METADATA, ["Hello."])
    ]


@pytest.mark.parametrize(
    ("body", "passages"),
    [
        ("<head>One</head><p>It <hi>r</hi>ains\n  now.</p>", ["One", "It rains now."]),
        ("<p>It<note><p>A note.</p></note> rains.</p>", ["It rains."]),
        ("<sp><speaker>ANN</speaker><p>Go <stage>Exit</stage> away.</p></sp>", ["Go away."]),
        ("<u>So <kinesic><desc>Applause</desc></kinesic>be it.</u>", ["So be it."]),
        ("<div type='contents'><p>Page 1</p></div><p>A<fw>12</fw> b</p>", ["A b"]),
        ("<p>t<choice> <sic>eh</sic> <corr>he</corr> </choice> <del>old</del></p>", ["the"]),
        ("<p>A <app><lem>dog</lem><rdg>cat</rdg></app></p>", ["A dog"]),
        ("<lg><l>Roses are</l><l>red.</l></lg>", ["Roses are red."]),
        ("<p>in<pb/>dulge a<lb/>won-\n<lb break='no'/>der</p>", ["indulge a wonder"]),
        ("<p>the Govern-<lb/>\nment of</p>", ["the Government of"]),
        ("<p><w>A</w><w>dog</w><pc>.</pc></p>", ["A dog."]),
        ("<p>Say <w lemma='be'>is</w> once more</p>", ["Say is once more"]),
        ("<p>&amp;lt; &#34;caf&eacute;&#34;<!-- no --></p>", ['&lt; "café"']),
    ],
)
def test_only_running_text_counts(body, passages):
    assert read_raw_documents(build_tei(body), "a.xml")[0][2] == passages


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("a <choice><unclear>cat</unclear><unclear>cot</unclear></choice>", "a cat"),
        ("<choice><sic>teh</sic><orig>þe</orig></choice> cat", "teh cat"),
        ("<choice><corr>cat</corr><reg>kat</reg></choice>s", "cats"),
        ("the <choice><sic>the</sic><corr/></choice> cat", "the cat"),
        ("<choice><sic>a</sic><choice><orig>b</orig><reg>c</reg></choice></choice>", "c"),
        ("<choice><abbr>Dr</abbr><expan>D<ex>octo</ex>r</expan></choice>", "Doctor"),
        ("a <app> <rdg>heron</rdg> <rdg>hern</rdg> </app> flew", "a heron flew"),
        ("a <app><rdg/><rdg>big</rdg><wit>B</wit></app> cat", "a big cat"),
        ("a <app><rdg>hern</rdg><lem>heron</lem></app>", "a heron"),
        ("a <app><rdgGrp><rdg>hern</rdg><lem>heron</lem></rdgGrp></app>", "a heron"),
        ("<app><rdg>a <app><rdg>b</rdg><rdg>c</rdg></app></rdg><rdg>d</rdg></app>", "a b"),
        ("<app><rdgGrp><rdg>a <app><lem>b</lem></app></rdg></rdgGrp></app>", "a b"),
        ("a heron<app from='#a'><lem>heron</lem><rdg>hern</rdg></app>", "a heron"),
        ("a heron<app loc='1'><rdg>hern</rdg></app>", "a heron"),
        ("c<subst> <del>o</del> <add>a</add> </subst>t", "cat"),
        ("a <restore><del>big</del></restore> cat", "a big cat"),
    ],
)
def test_one_alternative_counts(markup, expected):
    assert read_raw_documents(build_tei(f"<p>{markup}</p>"), "a.xml")[0][2] == [expected]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("well<pause/>maybe<vocal><desc>cough</desc></vocal>not<shift/>now", "well maybe not now"),
        ("the<gap/>house<note>A note.</note>fell<note/>, yes.<note/>No", "the house fell, yes. No"),
        ("<seg>I</seg><seg>am</seg><seg>here</seg><seg>.</seg>", "I am here."),
        ("so<seg>it rains</seg>today", "so it rains today"),
        ("<seg>T</seg>he de<seg>ci</seg>sion", "The decision"),
        ("<seg type='morph'>un</seg><seg type='morph'>kind</seg>", "unkind"),
        ("<seg rend='decorInit'>THE</seg>RE", "THERE"),
        ("<w><seg>kind</seg><seg>ness</seg></w><pc>,</pc><w>too</w>", "kindness, too"),
        ("<name><forename>Ada</forename><surname>Ash</surname></name>s cat", "Ada Ashs cat"),
        ("<q>Go.</q>She went<milestone unit='line'/>home", "Go. She went home"),
        ("deci<fw>12</fw><milestone break='no'/>sion", "decision"),
        ("<hi>D</hi>e<supplied>ci</supplied><unclear>sion</unclear>", "Decision"),
    ],
)
def test_markup_separates_words_only_between_them(markup, expected):
    assert read_raw_documents(build_tei(f"<u>{markup}</u>"), "a.xml")[0][2] == [expected]


@pytest.mark.parametrize(
    ("source", "year"),
    [
        ("<msDesc><origDate notBefore='1610' notAfter='1620'>Jacobean</origDate></msDesc>", "1610"),
        ("<msDesc><origin notBefore='0850'/></msDesc>", "850"),
        ("<msDesc><origDate>about 1610</origDate></msDesc>", "1610"),
        ("<msDesc><acquisition><date when='1923'/></acquisition></msDesc>", None),
        ("<msDesc><bibl><date when='1923'/></bibl><origDate when='1610'/></msDesc>", "1610"),
        ("<bibl><date notAfter='1700'/></bibl>", "1700"),
        ("<bibl><date when-iso='1700-03'/></bibl>", "1700"),
        ("<bibl><author>Ash <date>1820</date></author><date>1887</date></bibl>", "1887"),
        ("<bibl><date>undated</date><date type='accessed' when='2018'/></bibl>", None),
        (
            "<bibl type='digitalSource'><date>2005</date></bibl><bibl><date>1887</date></bibl>",
            "1887",
        ),
        ("<recordingStmt><recording><date when='1992'/></recording></recordingStmt>", "1992"),
        ("<listWit><witness>A</witness></listWit>", None),
        ("<p>Keyed from the edition of 1850.</p>", None),
        ("<p>Born digital.</p>", "2021"),
    ],
)
def test_the_year_is_never_that_of_the_digital_edition(source, year):
    text = build_tei("<p>Hello.</p>").replace("<bibl><date>May 1887</date></bibl>", source)
    assert read_raw_documents(text, "a.xml")[0][1].get("year") == year


def test_each_text_of_a_corpus_is_a_document():
    inner = build_tei("<p>One.</p>", 'xml:id="x"') + build_tei("") + build_tei("<p>Two.</p>")
    assert read_raw_documents(f"<teiCorpus>{HEADER}{inner}</teiCorpus>", "a.xml") == [
        ("x", {"id": "x"} | METADATA, ["One."]),
        ("a.xml:3", METADATA, ["Two."]),
    ]


@pytest.mark.parametrize(
    ("declared", "saved"), [("ISO-8859-1", "cp1252"), ("UTF-8", "utf-16"), ("UTF-16", "utf-8")]
)
def test_encodings(declared, saved):
    text = f'\n<?xml version="1.0" encoding="{declared}"?>' + build_tei("<p>„Grüße“</p>")
    assert read_raw_documents(text.encode(saved), "a.xml")[0][2] == ["„Grüße“"]


def test_tagged_words_need_no_parser():
    body = """<p><s><w pos="NNS" lemma="dog">D<hi>o</hi>gs</w><note><w pos="NN">no</w></note>
    <w pos="VERB" lemma="bark">bark</w><c> </c><pc>,</pc> R&amp;D</s>
    <s><w c5="VVD" hw="go">went</w><w pos="SYM">&lt;</w><w pos="X">&amp;amp;</w></s></p>"""
    block = read_block(build_tei(body, 'xml:id="x"'), "a.xml")
    assert list_sentences(block) == ["Dogs bark , R & D", "went < &amp;"]
    assert block.tokens.select("lemma", "upos")[[0, 1, 2, 6]].rows() == [
        ("dog", "NOUN"),
        ("bark", "VERB"),
        (",", "PUNCT"),
        ("go", "VERB"),
    ]
    assert list_documents(block) == [(0, "a.xml", {"id": "x"} | METADATA)]


PARSED = """<s xml:id="s"><w xml:id="a" lemma="ir" msd="UPosTag=VERB|Mood=Ind">Voy</w>
<w>al<w xml:id="b" norm="a" lemma="a" msd="UPosTag=ADP"/><w xml:id="c" norm="el" lemma="el"/></w>
<w xml:id="d" lemma="mar" msd="UPosTag=NOUN" join="right">mar</w><pc xml:id="e">.</pc>
<linkGrp><link ana="ud-syn:root" target="#s #a"/><link ana="ud-syn:case" target="#d #b"/>
<link ana="ud-syn:det" target="#d #c"/><link ana="ud-syn:obl_arg" target="#a #d"/>
<link ana="ud-syn:punct" target="#a #e"/></linkGrp></s>"""


def test_a_parse_in_links_is_kept():
    block = read_block(build_tei(PARSED), "a.xml", "es")
    assert block.tokens.select("word", "head", "deprel").rows() == [
        ("Voy", 0, "root"),
        ("a", 2, "case"),
        ("el", 1, "det"),
        ("mar", -3, "obl:arg"),
        (".", -4, "punct"),
    ]
    assert (reconstruct_text(block), block.tokens["feats"][0]) == ("Voy al mar.", "Mood=Ind")


def test_treetagger_output_with_tei_markup_is_vertical():
    text = "<TEI>\n<text>\n<p>\nDogs\tNNS\tdog\nbark\tVVP\tbark\n.\tSENT\t.\n</p>\n</text>\n</TEI>"
    assert read_block(text, "a.xml").tokens["lemma"].to_list() == ["dog", "bark", "."]


def test_invalid_files_report_their_line_and_cause():
    assert capture_read_error(build_tei("<p>One\n<hi>two</p>"), "a.xml").line == 6
    assert "&odd;" in capture_read_error(build_tei("<p>&odd;</p>"), "a.xml").cause
    assert (
        capture_read_error(build_tei("<note>Only this.</note>"), "a.xml").cause
        == "The file has no text."
    )
    error = capture_read_error(build_tei(PARSED.replace("#s #a", "#d #a")), "a.xml")
    assert ("cycle" in error.cause, error.line) == (True, None)
