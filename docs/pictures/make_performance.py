"""Draw performance.png from the tables of docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

HERE = Path(__file__).parent
PAGE = (HERE.parent / "performance.md").read_text("utf-8")
OURS, THEIRS = "#0072b2", "#b0b0b0"

# A title, the start of a row, and the column that holds the lead.
SPEEDS = [
    ("gray fit, over scikit-fuzzy", "gray, c = 3, method=fcm, features=raw", 2),
    ("RGB fit, over scikit-fuzzy", "RGB, c = 5, method=fcm, features=raw", 2),
    ("brain, over N4 + Atropos", "1 mm brain, in process", 4),
    ("folder, over scikit-fuzzy", "fuzzyseg, 1,000 images", 3),
    ("RGB fit, over cv2.kmeans", "RGB, c = 5, method=fcm, features=raw", 3),
    ("brain command, over N4 + Atropos", "1 mm brain, whole command", 4),
    ("noisy gray, over KMeans", "noisy 1 Mpx gray (camera)", 4),
    ("one small PNG, over scikit-fuzzy", "camera, gray", 3),
]
SCORES = [
    "BrainWeb 3 % noise",
    "BrainWeb 7 % noise",
    "BrainWeb, 9 % noise and ±40% shading added",
    "IBSR, grey and white matter",
    "nuclei",
    "white-cell nucleus",
]


def cells(start):
    line = next(line for line in PAGE.splitlines() if line.startswith(f"| {start} |"))
    return [cell.strip() for cell in line.split("|")[1:-1]]


figure, (speed, errors) = plt.subplots(1, 2, figsize=(12, 3.6), layout="constrained")
leads = [float(re.search(r"([\d.]+)×", cells(row)[column])[1]) for _, row, column in SPEEDS]
bars = speed.barh([title for title, *_ in SPEEDS], leads, color=OURS, log=True)
speed.bar_label(bars, [f"{lead:,.{int(lead < 10)}f}×" for lead in leads], padding=3)
speed.set(title="Times as fast", xlim=(1, 5000))

dice = np.array([[float(cell.split()[0]) for cell in cells(row)[1:]] for row in SCORES])
places = np.arange(len(SCORES))
for shift, values, colour, name in (
    (-0.2, 1 - dice[:, 0], OURS, "fuzzyseg"),
    (0.2, 1 - dice[:, 1:].max(axis=1), THEIRS, "the best peer"),
):
    errors.bar_label(
        errors.barh(places + shift, values, 0.4, color=colour, label=name), fmt=" %.3f"
    )
errors.set_yticks(places, [row.removesuffix(" added") for row in SCORES])
errors.set(title="Error: 1 − Dice", xlim=(0, 0.26))
errors.legend(frameon=False)

for axes in (speed, errors):
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig(HERE / "performance.png", dpi=110)
