"""Language models over the units of a nomenclator: letters, syllables, stems and words.

A scribe with a syllable table writes "de" with one code, and never as "d" and "e". A model of
letters cannot know that. These models are counted from text that is sampled from a model's word
pairs and then enciphered with random keys, so they need nothing but a model file.
"""
