"""Arrow schemas of the tables and the model of the corpus manifest."""
