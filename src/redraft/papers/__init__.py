"""The critics, graders and models of the papers' tasks. They join through the registries."""
