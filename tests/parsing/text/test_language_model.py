import random

from py3langid.langid import LanguageIdentifier

from crawlhouse.parsing.text.language_model import load_identifier

TEXT = "the of house und Straße était año слово لغة 言語 です 한국어 ไทย 42 , aaaaaaaaaaaaaaaaaaaa \0 😀"


def test_the_scores_are_those_of_the_librarys_own_walk():
    load_identifier()  # which unpacks the model, if it is the first to
    ours = load_identifier()
    parts = ours.nb_ptc, ours.nb_pc, ours.nb_classes, memoryview(ours.tk_nextmove), memoryview(ours.tk_output)
    library = LanguageIdentifier(*parts, norm_probs=True, tk_row=ours.tk_row)
    assert type(ours) is not type(library)
    chance = random.Random(1)
    for text in ("", "\0", *(" ".join(chance.choices(TEXT.split(), k=chance.randrange(150))) for _ in range(200))):
        assert ours.rank(text) == library.rank(text), ascii(text)
