"""The search for a nomenclator: a key with a syllable table or many word codes.

`problem` treats the cipher as homophonic over a few hundred units, and finds keys by
`belief_propagation` over `text_factors` and the `order_prior`, or by hot `annealing`.
`refinement` then improves a key under the word model, with the whole inventory on offer. `search`
divides the work among languages, centuries and key profiles, and `assessment` gives
the confidences. docs/nomenclators.md describes the method.
"""
