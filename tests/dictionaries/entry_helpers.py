"""A small test corpus, and an API client for one entry of a dictionary based on it."""

from tests.corpus_builders import build_conllu, build_verb_object

SPECIAL_CHARACTERS = "R&D<b>😀שלום"
DICTIONARY_PATH = "/dictionaries/Learners"


def make_adjective_noun_sentence(adjective, noun, *extra_words):
    extra_lines = "".join(f"\n{word} {word} X 3 dep" for word in extra_words)
    return build_conllu(
        f"A a DET 3 det\n{adjective} {adjective} ADJ 3 amod\n{noun} {noun} NOUN 0 root{extra_lines}"
    )


def make_distinct_sentences(verb, noun):
    """Return five CoNLL-U sentences, no near-duplicates, with `verb` and its object `noun`."""
    return "".join(
        build_conllu(f"""
            {subject} {subject} PRON 3 nsubj
            {adverb} {adverb} INTJ 3 discourse
            {verb}s {verb} VERB 0 root
            {determiner} {determiner} DET 5 det
            {noun} {noun} NOUN 3 obj
            . . PUNCT 3 punct
        """)
        for subject, adverb, determiner in [
            ("She", "often", "the"),
            ("He", "never", "a"),
            ("Who", "now", "that"),
            ("Nobody", "ever", "any"),
            (SPECIAL_CHARACTERS, "😀😀", "this"),
        ]
    )


BASE_CONLLU = (
    make_distinct_sentences("make", "decision")
    + build_verb_object("reach", "decision", 4)
    + build_verb_object("see", "decision")
    + build_verb_object("see", "bird", 40)
    + build_verb_object("eat", "apple", 60)
    + make_adjective_noun_sentence("final", "decision") * 4
    + make_adjective_noun_sentence("red", "apple") * 50
)
LATER_CONLLU = build_verb_object("overturn", "decision", 6) + build_verb_object("drink", "tea", 30)


def assert_status(response, expected_status=200):
    """Assert the status of `response`, and return its JSON body, or None if it is empty."""
    assert response.status_code == expected_status, response.text
    return response.json() if response.content else None


def make_tick_request(collocate, **overrides):
    """Return the request body that ticks the verb `collocate` with the object "decision"."""
    relation = {"relation": "object", "node_slot": "dependent", "collocate_pos": "VERB"}
    return {"node": "decision", "pos": "NOUN", "collocate": collocate} | relation | overrides


def index_collocations_by_form(entry):
    return {
        collocation["form"]: collocation
        for sense in entry["senses"]
        for section in sense["sections"]
        for group in section["groups"]
        for collocation in group["collocations"]
    }


class EntryEditorClient:
    """Sends each change with the entry version that this client last received."""

    def __init__(self, client, entry_id=1):
        self.client, self.path = client, f"{DICTIONARY_PATH}/entries/{entry_id}"
        self.reload_entry()

    def reload_entry(self):
        self.entry = assert_status(self.client.get(self.path))
        return self.entry

    def __getitem__(self, form):
        return index_collocations_by_form(self.entry)[form]

    @property
    def forms(self):
        return list(index_collocations_by_form(self.entry))

    def send_request(self, method, path, status=200, **body):
        response_body = assert_status(
            self.client.request(method, self.path + path, json=body), status
        )
        if status == 200:
            self.entry = response_body
        return response_body

    def post_action(self, path, status=200, **body):
        return self.send_request("POST", path, status, **body)

    def post_part_action(self, part_id, action, status=200, **body):
        return self.post_action(
            f"/parts/{part_id}/{action}", status, version=self.entry["version"], **body
        )

    def update_part(self, part_id, status=200, /, **values):
        body = {"version": self.entry["version"], **values}
        response_body = assert_status(
            self.client.patch(f"{self.path}/parts/{part_id}", json=body), status
        )
        if status == 200:
            self.entry = response_body
        return response_body

    def remove_part(self, part_id, status=200):
        return self.send_request(
            "DELETE", f"/parts/{part_id}?version={self.entry['version']}", status
        )
