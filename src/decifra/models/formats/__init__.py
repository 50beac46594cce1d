"""The n-gram files, dictionaries and corpora of CrypTool 2, AZdecrypt, HistCorp and IRSTLM."""
