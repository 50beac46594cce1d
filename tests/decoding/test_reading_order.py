from decifra.decoding.results import Decipherment, TokenValue
from decifra.documents import cut, parse_document


def test_plaintext_and_reading_follow_reading_order():
    text = cut(parse_document("o g e\nw"), "space")
    tokens = [TokenValue(token.symbol, token.code, 1.0) for token in text.tokens]
    result = Decipherment(
        "cipher.txt", tokens, "en", text, [False, True, False, True], reading_order=[3, 2, 1, 0]
    )
    assert (result.plaintext, result.reading) == ("wego", "we go")
    assert [token["symbol"] for token in result.to_json()["tokens"]] == list("ogew")
    assert result.to_json()["reading_order"] == [3, 2, 1, 0]
