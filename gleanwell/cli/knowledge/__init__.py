"""`gleanwell knowledge`: approved items as files, and items from and to elsewhere."""
