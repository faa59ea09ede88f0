"""The estimator behind each of the command's methods. Importing this loads nothing else."""

METHODS = {
    "fcm": "FuzzyCMeans",
    "minibatch": "MiniBatchFuzzyCMeans",
    "pfcm": "PossibilisticFuzzyCMeans",
    "noise": "NoiseFuzzyCMeans",
    "kernel": "KernelFuzzyCMeans",
    "ifcm": "IntuitionisticFuzzyCMeans",
    "gk": "GustafsonKessel",
    "medoids": "FuzzyCMedoids",
}
