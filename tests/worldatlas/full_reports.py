"""Synthetic legacy reports as full as the benchmark's, summarised by its rules with none of wa_lab's code."""

import csv
import json
from collections import Counter
from statistics import fmean

LABELS = ("style", "environment", "scene", "motion_category")
#: As the legacy catalog has them. The names under ``quality`` are invented.
DIMENSIONS = {
    "physics": ["motion_magnitude", "motion_smoothness", "fvmd", "long_sequence_dynamic_degree"],
    "consistency_3d_4d": [
        *("optical_flow_aepe", "met3r_consistency", "reprojection_error", "epipolar_error", "epipolar_inlier_rate"),
        *("feature_match_coverage", "photometric_consistency", "depth_accuracy", "depth_collision"),
    ],
    "real_time": ["physical_fps_error", "physical_fps_pct_error", "physical_fps_intra_video_cv"],
    "quality": ["sharpness", "aesthetics", "prompt_alignment", "colour"],
}
OURS = ("motion_magnitude", "motion_smoothness", "optical_flow_aepe")
OTHER_METRICS = [metric for members in DIMENSIONS.values() for metric in members if metric not in OURS]


def other_results(generator):
    """A random result for each metric that wa_lab does not know."""
    scores = {metric: generator.random() for metric in OTHER_METRICS}
    return {metric: {"raw": [score], "normalized": score, "error": None} for metric, score in scores.items()}


def smoothness_score(raw, mse_bound):
    parts = (1 - raw["mse"] / mse_bound, (raw["ssim"] - 0.9224) / 0.0776, 1 - raw["lpips"] / 0.0228)
    return fmean(min(max(part, 0), 1) for part in parts)


def metric_means(rows):
    """By suite, the mean of each metric's valid scores."""
    scores = {}
    for row in rows:
        for metric, result in row["metrics"].items():
            if not result["error"]:
                scores.setdefault(row["suite"], {}).setdefault(metric, []).append(result["normalized"])
    return {suite: {metric: round(fmean(own[metric]), 4) for metric in sorted(own)} for suite, own in scores.items()}


def dimension_means(means):
    present = {name: [means[metric] for metric in members if metric in means] for name, members in DIMENSIONS.items()}
    return {name: round(fmean(values), 4) for name, values in present.items() if values}


def breakdown(rows, label):
    values = {row[label] for row in rows if row.get(label)}
    means = {value: metric_means([row for row in rows if row.get(label) == value]) for value in values}
    return {value: own for value, own in means.items() if own}


def failures(rows):
    failed = {}
    for row in rows:
        for metric, result in row["metrics"].items():
            if result["error"]:
                failed.setdefault(row["suite"], {}).setdefault(metric, {})[row["sample_id"]] = result["error"]
    return {suite: {metric: failure(errors) for metric, errors in own.items()} for suite, own in failed.items()}


def failure(errors):
    counts = sorted(Counter(errors.values()).items(), key=lambda item: (-item[1], item[0]))
    return {
        "failed_samples": len(errors),
        "eligibility_statuses": ["official"],
        "sample_ids": list(errors)[:5],
        "errors": [{"message": message, "count": count} for message, count in counts],
    }


def summaries_of(model, rows):
    """The content of every file of a report but its rows."""
    means = metric_means(rows)
    dimensions = {suite: dimension_means(own) for suite, own in means.items()}
    failed = failures(rows)
    columns = {f"{suite}__{metric}": str(mean) for suite, own in means.items() for metric, mean in own.items()}
    listed = {"reported_metrics": means, "reported_dimensions": dimensions, "reported_failures": failed}
    lists = {key: {suite: sorted(own) for suite, own in content.items()} for key, content in listed.items()}
    files = {
        "per_metric_summary.json": means,
        "per_dimension_summary.json": dimensions,
        "domain_breakdown.json": {label: breakdown(rows, label) for label in LABELS},
        "leaderboard.csv": [["model_name", *sorted(columns)], [model, *map(columns.get, sorted(columns))]],
        "run_manifest.json": {"model_name": model, "items": len(rows), **lists},
    }
    if failed:
        files["metric_failures.json"] = failed
    return files


def write_full_report(folder, model, rows):
    folder.mkdir(parents=True)
    (folder / "per_sample_scores.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for name, content in summaries_of(model, rows).items():
        with (folder / name).open("w", newline="") as file:
            if name.endswith(".csv"):
                csv.writer(file).writerows(content)
            else:
                json.dump(content, file, indent=2)


def stored_summaries(folder):
    """What a report holds, in the form of ``summaries_of``."""
    files = {file.name: json.loads(file.read_text()) for file in folder.glob("*.json")}
    files.pop("wa_lab_bounds.json", None)
    return files | {"leaderboard.csv": list(csv.reader((folder / "leaderboard.csv").read_text().splitlines()))}
