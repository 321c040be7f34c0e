"""The experiments of the two papers: each scores models by its protocol, and reports beside the published figures."""
