"""Groups of subjects, compared with the subject as the unit: clouds of cells, or volumes of tensors."""
