"""From the files that people keep to a model that reads them: types, preparation and training."""
