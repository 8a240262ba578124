from tests.formats.reader_helpers import (
    list_documents,
    list_sentences,
    read_block,
    reconstruct_text,
)

WRITTEN = """<bncDoc xml:id="A01"><teiHeader><fileDesc><titleStmt><title> A sample </title>
</titleStmt><publicationStmt><date>2006</date></publicationStmt><sourceDesc><bibl>
<author>Ash, Ada</author><imprint><date value="1991">1991</date></imprint></bibl></sourceDesc>
</fileDesc><profileDesc><creation date="1989">1989</creation><textClass>
<catRef targets="WRI ALLTIM3 ALLAVA2 WRIASE0 WRIDOM6 WRIMED2"/>
<classCode scheme="DLEE">W commerce</classCode></textClass></profileDesc></teiHeader>
<wtext type="NEWS"><div level="1"><head><s n="1"><w c5="NN2" hw="tax" pos="SUBST">Taxes</w></s>
</head><p><s n="2"><mw c5="AV0"><w c5="PRF" hw="of" pos="PREP">Of </w>
<w c5="NN1" hw="course" pos="SUBST">course </w></mw><w c5="NP0" hw="ann" pos="SUBST">Ann </w>
<w c5="VBZ" hw="be" pos="VERB">is</w><w c5="XX0" hw="not" pos="ADV">n't </w><c c5="PUQ">‘</c>
<hi><w c5="AJ0-VVN" hw="taxed" pos="ADJ">taxed</w></hi><c c5="PUQ">’</c><c c5="PUN">.</c></s></p>
</div></wtext></bncDoc>"""
SPOKEN = """<bncDoc xml:id="KB0"><teiHeader><fileDesc><titleStmt><title>Talk</title></titleStmt>
<publicationStmt><date>2006</date></publicationStmt><sourceDesc><recordingStmt>
<recording date="1992-02-21"/></recordingStmt></sourceDesc></fileDesc><profileDesc>
<creation date="0000">0000-00-00 Origination/creation date not known</creation></profileDesc>
</teiHeader><stext type="CONVRSN"><u who="PS1"><s n="1"><w c5="ITJ" hw="yes" pos="INTERJ">Yes</w>
<pause/><w c5="PNP" hw="we" pos="PRON">we </w><vocal desc="laugh"/><gap desc="name"/>
<w c5="VVB" hw="know" pos="VERB">know </w><unclear/></s></u><u who="PS2"><unclear/></u>
<u who="PS1"><s n="2"><w c5="ITJ" hw="mm" pos="INTERJ">Mm</w><c c5="PUN">.</c></s></u>
</stext></bncDoc>"""


def test_written_text():
    block = read_block(WRITTEN, "A01.xml")
    assert list_sentences(block) == ["Taxes", "Of course Ann is n't ‘ taxed ’ ."]
    assert reconstruct_text(block) == "Taxes Of course Ann isn't ‘taxed’."
    assert block.tokens.select("lemma", "tag", "upos")[[0, 1, 3, 4, 7, 9]].rows() == [
        ("tax", "NN2", "NOUN"),
        ("of", "PRF", "ADP"),
        ("ann", "NP0", "PROPN"),
        ("be", "VBZ", "AUX"),
        ("taxed", "AJ0-VVN", "ADJ"),
        (".", "PUN", "PUNCT"),
    ]


def test_header_metadata():
    assert read_block(WRITTEN, "A01.xml").documents[0].metadata == {
        "id": "A01",
        "title": "A sample",
        "author": "Ash, Ada",
        "date": "1989",
        "year": "1989",
        "mode": "written",
        "text_type": "NEWS",
        "genre": "W commerce",
        "period": "1985-1993",
        "domain": "commerce",
        "medium": "periodical",
    }


def test_spoken_text():
    block = read_block(SPOKEN, "KB0.xml")
    assert list_sentences(block) == ["Yes we know", "Mm ."]
    assert reconstruct_text(block) == "Yes we know Mm."
    metadata = block.documents[0].metadata
    assert (metadata["mode"], metadata["year"]) == ("spoken", "1992")


def test_spoken_bnc_2014():
    text = """<text id="S23A"><u n="1" who="S1"><w pos="NN2" lemma="dog" class="SUBST">dogs</w>
    <w pos="VV0" lemma="bark" class="VERB">bark</w></u><u n="2" who="S2">
    <w pos="PPHS2" lemma="they" class="PRON">they</w><w pos="VD0" lemma="do">do</w></u></text>"""
    block = read_block(text, "S23A-tgd.xml")
    assert list_sentences(block) == ["dogs bark", "they do"]
    assert block.tokens["upos"].to_list()[:3] == ["NOUN", "VERB", "PRON"]
    assert list_documents(block) == [(0, "S23A-tgd.xml", {"id": "S23A"})]
