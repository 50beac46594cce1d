"""Grouping the texts that share a key, by union-find."""

from collections.abc import Sequence

from decifra.decoding.fingerprints import Fingerprint, find_similar_pairs


def group_texts(
    key_ids_by_text: Sequence[Sequence[int]], fingerprints: Sequence[Fingerprint]
) -> list[list[int]]:
    """Return the groups of two or more texts, as indices into both arguments.

    `key_ids_by_text` lists the keys that open each text. Texts are joined if one key opens both,
    or if their `fingerprints` are similar and no key opens the group of one of them.
    """
    parents = list(range(len(fingerprints)))
    has_key = list(map(bool, key_ids_by_text))

    def find_root(text: int) -> int:
        while parents[text] != text:
            parents[text] = parents[parents[text]]
            text = parents[text]
        return text

    first_text_by_key: dict[int, int] = {}
    for text, key_ids in enumerate(key_ids_by_text):
        for key_id in key_ids:
            root = find_root(first_text_by_key.setdefault(key_id, text))
            parents[find_root(text)] = root
    for pair in [] if all(has_key) else find_similar_pairs(fingerprints):
        # A root with a key stays the root, so that `has_key` describes its group.
        child, root = sorted(map(find_root, pair), key=has_key.__getitem__)
        if not has_key[child]:
            parents[child] = root
    texts_by_root: dict[int, list[int]] = {}
    for text in range(len(parents)):
        texts_by_root.setdefault(find_root(text), []).append(text)
    return [group for group in texts_by_root.values() if len(group) > 1]
