"""The summary of a claim as frozen models. Every format presents these, and the JSON report is their dump.

Programs read the JSON report, so a field may be added but not renamed or removed.
"""
