"""Requests that create one object of each kind. Every released format's API accepts them."""

from itertools import product

from tests.corpus_builders import build_conllu, run_jobs

PASSWORD = "correct horse"
VERBS = ("make", "reach", "take", "defend")
NOUNS = ("decision", "choice", "plan", "café")
PAIR = {
    "node": "decision",
    "collocate": "make",
    "collocate_pos": "VERB",
    "relation": "object",
    "node_slot": "dependent",
}
ENTRY_PATH = "/dictionaries/learners/entries/1"
TAGGED_TEXT = (
    '<doc id="notes" genre="memo">\n'
    + "<s>\nWe\tPP\twe\nmade\tVVD\tmake\nfirm\tJJ\tfirm\nplans\tNNS\tplan\n.\tSENT\t.\n</s>\n" * 3
    + "<s>\nThey\tPP\tthey\nsee\tVVP\tsee\nthe\tDT\tthe\nsea\tNN\tsea\n.\tSENT\t.\n</s>\n</doc>\n"
)
COUNT_TABLE = "l1,l2,f,f1,f2,N,label\nred,wine,9,20,30,1000,true\nred,door,2,20,50,1000,false\n"


def build_sentence(subject, verb, adjective, noun):
    return build_conllu(f"""
        {subject} {subject.lower()} PRON 2 nsubj
        {verb} {verb} VERB 0 root
        the the DET 5 det
        {adjective} {adjective} ADJ 5 amod
        {noun} {noun} NOUN 2 obj
        in in ADP 7 case
        court court NOUN 2 obl
        . . PUNCT 2 punct
    """)


def build_document(name, genre, year, triples):
    header = f"# newdoc id = {name}\n# meta::genre = {genre}\n# meta::date = {year}-03-01\n"
    return header + "".join(
        build_sentence(subject, *triple) for triple in triples for subject in ("We", "They", "You")
    )


def build_parsed_files():
    all_pairs = [(verb, "good", noun) for verb, noun in product(VERBS, NOUNS)]
    frequent_pairs = [("make", "final", "decision"), ("take", "bold", "plan")] * 4
    background = [("see", "red", "bird"), ("eat", "ripe", "apple")] * 10
    misspelled = [("make", "final", "decison")]
    return {
        "a.conllu": build_document("a", "news", 1990, all_pairs + background),
        "b.conllu": build_document("b", "law", 2000, frequent_pairs + misspelled),
        "c.conllu": build_document("c", "law", 2010, [("shred", "secret", "file")]),
        "malformed.conllu": "1\tword\n",
    }


def send_request(api, method, path, body=None, **options):
    response = api.request(method, path, json=body, **options)
    assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
    return response.json() if response.content else None


def upload_corpus(api, corpus, files, **options):
    parts = [("files", (name, text.encode())) for name, text in files.items()]
    form = {"language": "en"} | options
    send_request(api, "POST", f"/corpora/{corpus}/imports", data=form, files=parts)


def populate_installation(api, app_context):
    """Create the objects through `api`, an admin's client, running each queued job at once."""

    def send_and_run_jobs(method, path, body=None, **options):
        result = send_request(api, method, path, body, **options)
        run_jobs(app_context)
        return result

    upload_corpus(api, "parsed", build_parsed_files())
    upload_corpus(api, "tagged", {"notes.vert": TAGGED_TEXT})
    run_jobs(app_context)
    for create_objects in (_configure_corpora, _create_annotations, _create_dictionary):
        create_objects(send_and_run_jobs)


def _configure_corpora(send):
    send("POST", "/users", {"name": "annotator", "password": PASSWORD, "role": "annotator"})
    send("PUT", "/corpora/tagged/access", {"audience": "members", "members": ["annotator"]})
    send("PATCH", "/corpora/parsed", {"description": "Décisions"})
    correction = {"lemma": "decison", "pos": "NOUN", "corrected": "decision"}
    send("POST", "/corpora/parsed/corrections", correction)
    send("POST", "/corpora/parsed/subcorpora", {"name": "law", "definition": 'genre="law"'})
    [document] = [
        item for item in send("GET", "/corpora/parsed/documents")["items"] if item["name"] == "c"
    ]
    send("DELETE", f"/corpora/parsed/documents/{document['id']}")
    send("PUT", "/corpora/tagged/defaults", {"measure": "t_score", "min_frequency": 1})


def _create_annotations(send):
    send("POST", "/gold", {"name": "gold", "guidelines": "Accept support verbs."})
    send("PUT", "/corpora/parsed/gold", {"gold": "gold"})
    extraction = {"corpus": "parsed", "gold": "gold", "relation": "object", "min_frequency": 1}
    send("POST", "/lists", {"name": "objects"} | extraction)
    send("POST", "/lists/1/queues", {"overlap": 0})
    for card in send("POST", "/queues/1/next", {"count": 8})["items"]:
        label = "true" if card["collocate"] in ("make", "take") else "false"
        send("POST", "/queues/1/judgements", {"row": card["row"], "label": label, "note": "Sure"})
    disputed_pair = PAIR | {"node_pos": "NOUN", "collocate": "defend"}
    judgement = send("POST", "/gold/gold/judgements", disputed_pair | {"label": "true"})
    send("POST", f"/judgements/{judgement['id']}/undo")
    send("POST", "/gold/gold/settlements", disputed_pair | {"label": "false"})
    for annotator, label in (("first", "true"), ("second", "false")):
        table = {"file": ("labels.csv", f"node,collocate,label\nbird,red,{label}\n".encode())}
        send("POST", "/gold/gold/imports", data={"annotator": annotator}, files=table)

    send("POST", "/gold", {"name": "unjudged"})
    send("POST", "/lists", extraction | {"name": "unjudged", "gold": "unjudged"})
    send("POST", "/lists/2/queues", {"overlap": 0})
    table = {"file": ("counts.csv", COUNT_TABLE.encode())}
    send("POST", "/list-imports", data={"name": "table"}, files=table)
    send("POST", "/experiments", {"name": "measures", "gold": "gold", "lists": [1], "n_best": [5]})


def _create_dictionary(send):
    def edit_entry(path, **changes):
        send("PATCH", path, changes | {"version": send("GET", ENTRY_PATH)["version"]})

    send("POST", "/dictionaries", {"name": "learners", "corpus": "parsed"})
    send("POST", "/dictionaries/learners/ticks", PAIR | {"pos": "NOUN"})
    send("POST", f"{ENTRY_PATH}/senses", {"indicator": "ruling", "definition": "A judgement."})
    [tick] = send("GET", "/dictionaries/learners/ticks?node=decision")["items"]
    edit_entry(f"{ENTRY_PATH}/parts/{tick['part']}", note="Fréquent", labels=["formal"])
    edit_entry(ENTRY_PATH, note="Check the second sense.")
    send("POST", "/dictionaries/learners/headwords", {"headwords": ["plan, n.", "take, verb"]})
    send("POST", "/dictionaries/learners/drafts")
