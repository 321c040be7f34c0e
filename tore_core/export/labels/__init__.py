"""Labels in the forms that other tools train on, beside the tensors or images that they belong to."""
