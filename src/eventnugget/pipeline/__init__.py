"""The one way from documents to results, which every interface runs."""
