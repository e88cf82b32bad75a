"""The accuracy rates that the papers print, in the order of `METHODS`. None: not reported."""

METHODS = {
    "S-FCM-Lasso": ["FCM", "S-KM", "S-FCM", "S-PCM1", "S-PCM2", "S-FCM-Lasso"],
    "Lasso-KM++": ["k-means", "k-means++", "S-KM1", "S-KM2", "Lasso-KM1++", "Lasso-KM2++"],
    "F-MT-Lasso": ["F-MB-N", "FCML-T", "FG-Lasso", "F-MT-Lasso"],
}

ACCURACY = {
    "S-FCM-Lasso": {
        "Example 1": [0.9167, None, 0.9841, 0.9650, 0.9670, 1.0],
        "Example 4": [0.9547, None, 0.9987, 0.9990, 0.9950, 1.0],
        "iris": [0.9580, None, 0.9700, 0.9690, 0.9620, 0.9997],
        "abalone": [0.7524, None, 0.9562, 0.9582, 0.9600, 0.9997],
        "pima": [0.7524, None, 0.9200, 0.9560, 0.9600, 0.9999],
        "wdbc": [0.8541, 0.9940, 0.9700, 0.9960, 0.9970, 0.9999],
        "vertebral": [0.8635, 0.9920, 0.9920, 0.9940, 1.0, 1.0],
        "sonar": [0.8667, 0.9810, 0.9820, 1.0, 1.0, 1.0],
        "arrhythmia": [0.8533, 1.0, 0.9922, 0.9920, 1.0, 1.0],
        "seeds": [0.7524, 0.9650, 0.9564, 0.9732, 0.9720, 0.9753],
        "cardio": [0.8224, 0.9980, 0.9980, 1.0, 1.0, 1.0],
    },
    "Lasso-KM++": {
        "Example 1": [0.9500, 0.9667, 0.9833, 1.0, 0.9833, 1.0],
        "Example 3, n=1000": [0.9990, 0.9990, 0.9990, 0.9995, 0.9990, 1.0],
        "Example 4": [0.9565, 0.9992, 0.9999, 1.0, 0.9833, 1.0],
        "iris": [0.8867, 0.9000, 0.9700, 0.9733, 0.9993, 0.9997],
        "seeds": [0.8867, 0.9886, 0.9760, 0.9732, 0.9720, 0.9999],
        "red_wine": [0.8968, 0.9980, 0.9875, 0.9999, 0.9999, 1.0],
    },
    "F-MT-Lasso": {
        "Example 1": [0.456, 0.491, 0.503, 0.921],
        "Example 2": [0.607, 0.612, 0.941, 0.989],
        "Example 3": [0.627, 0.8025, 0.980, 1.0],
        "seeds": [0.593, 0.628, 0.859, 0.891],
        "pima": [0.544, 0.628, 0.653, 0.720],
        "wisconsin": [0.892, 0.842, 0.911, 0.962],
        "prostate100": [0.517, 0.762, 0.617, 0.807],
    },
}

REAL = {
    paper: [name for name in table if not name.startswith("Example")]
    for paper, table in ACCURACY.items()
}
