from xml.etree import ElementTree

import decifra
from decifra.decoding.results import Decipherment, TokenValue
from decifra.documents import cut, parse_document


def test_tei_has_white_space_only_between_words():
    ciphertext = cut(parse_document("11 22\n33 44\n55 <CLEARTEXT IT Roma>"), "space")
    values = ["a", "b", "c", "d", None]
    tokens = [
        TokenValue(token.symbol, value, 0.5)
        for token, value in zip(ciphertext.tokens, values, strict=True)
    ]
    result = Decipherment("letter", tokens, "en", ciphertext, [True, False, False, True, True])
    block = ElementTree.fromstring(decifra.export(result, "tei")).find(".//{*}ab")
    assert "".join(block.itertext()).split() == ["11a22b33c", "44d", "55", "Roma"]
    assert [line.get("break") for line in block.iterfind("{*}lb")] == [None, "no", None]
    assert block.find("{*}choice/{*}reg/{*}gap").get("reason") == "undeciphered"
    assert block.find("{*}seg").get("{http://www.w3.org/XML/1998/namespace}lang") == "it"
