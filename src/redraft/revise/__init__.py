"""The one reviser: it words the request for a draft or a revision, and reads the reply.

Start with reviser.py. capable.py and small.py are its two backends.
"""
