"""Our scores and the speed of our features, against LightGBM, Featuretools and getML."""
