"""The one judge: it takes questions and material, and gives an answer to each question.

Start with asking.py. Criteria, rubrics, claims and preferences only write questions.
"""
