"""Logistic regression and NB-SVM, by rounds of AdaGrad on shards of documents."""
