import numpy as np
import pytest
from paths import ROOT

DYNAMICS = ["--model", "allo-dynamics"]
HEADING_FLAGS = ["--front", "nose", "--back", "tail"]
PARTS = ["nose", "left", "right", "hip", "tail"]
MOTION_PARAMS = {
    "pi": 0.95 * np.eye(2) + 0.025,
    "delta_h": [0.1, -0.08],
    "sigmasq_h": [0.002, 0.003],
    "delta_v": [[1.5, 0], [0.3, 0.5]],
    "sigmasq_v": [0.1, 0.05],
}


def make_centring_basis(parts):
    basis = (
        np.eye(parts)[1:] - np.tril(np.ones((parts, parts)), -1)[1:] / np.arange(1, parts)[:, None]
    )
    return basis.T / np.linalg.norm(basis, axis=1)


def make_keypoint_params(axes=2):
    body = np.array([[10, 0, 2], [3, 4, 1], [3, -4, 1], [-5, 1, 3], [-11, 0, 0]])[:, :axes]
    loadings = 0.7 * np.random.default_rng(0).standard_normal((4 * axes, 2))
    turns = [0.92 * np.array([[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]]) for a in (0.1, 0.6)]
    return MOTION_PARAMS | {
        "Ab": [np.hstack([np.zeros((2, 4)), turn, np.zeros((2, 1))]) for turn in turns],
        "Q": [0.15 * np.eye(2)] * 2,
        "Cd": np.column_stack([loadings, (make_centring_basis(5).T @ body).ravel()]),
        "sigmasq": np.full(5, 0.03),
        "sigmasq_height": 0.02,
    }


def simulate_trial(latdim, params, steps, *flags):
    model = latdim.save_model(params, "allo-keypoint-slds" if "Cd" in params else "allo-dynamics")
    return {
        name: np.array(value)
        for name, value in latdim("simulate", model, "--steps", steps, *flags)["trials"][0].items()
    }


def write_csv(latdim, values, header):
    path = latdim.directory / f"table{next(latdim.file_counter)}.csv"
    np.savetxt(path, values, delimiter=",", header=header, comments="")
    return path


def write_dlc_csv(latdim, points, confidences=None):
    """Writes `points` and `confidences` in DeepLabCut's CSV format, and returns the path."""
    points = points.reshape(len(points), 5, -1)
    confidences = np.ones(points.shape[:2]) if confidences is None else confidences
    columns = [*"xyz"[: points.shape[2]], "likelihood"]
    names = [(part, column) for part in PARTS for column in columns]
    rows = [
        ["scorer"] + ["net"] * len(names),
        ["bodyparts", *(n[0] for n in names)],
        ["coords", *(n[1] for n in names)],
    ]
    values = np.dstack([points, confidences]).reshape(len(points), -1)
    return write_csv(
        latdim, np.column_stack([np.arange(len(points)), values]), "\n".join(map(",".join, rows))
    )


def transform_coordinates(points):
    moved = 0.01 * np.exp(2j) * (points[..., 0] + 1j * points[..., 1]) + 40 - 7j
    return np.stack([moved.real, moved.imag], axis=-1)


def compute_path_accuracy(result, truth):
    same = np.mean(np.array(result["trials"][0]["state_path"]) == truth)
    return max(same, 1 - same)


def test_dynamics_match_the_oracle(latdim, oracle):
    case = oracle("allo_dynamics")
    file = write_csv(latdim, np.column_stack([case["heading"], case["centroid"]]), "heading,x,y")
    result = latdim("infer", latdim.save_model(case["params"], "allo-dynamics"), file)
    assert result["log_likelihood"] == pytest.approx(
        case["expected"]["marginal_log_likelihood"], abs=1e-10
    )
    np.testing.assert_allclose(
        result["trials"][0]["state_marginals"], case["expected"]["state_marginals"], atol=1e-10
    )


@pytest.mark.parametrize("strategy", ["sweep", "annihilate"])
def test_dynamics_selection_and_its_parameters(latdim, strategy):
    simulation = simulate_trial(latdim, MOTION_PARAMS, 2000)
    y = simulation["observations"]
    y[100:110] = y[500, 2] = np.nan
    result = latdim(
        "select",
        y,
        *DYNAMICS,
        "--strategy",
        strategy,
        "--criteria=aic,bic,fia,mme,mdl,mdl-printed,cv",
        "--save-model",
        "m.json",
    )
    assert result["selected"]["states"] == 2
    assert not result["not_applicable"]
    params = latdim.read_params("m.json")
    order = np.argsort(-params["delta_h"])
    np.testing.assert_allclose(params["delta_v"][order], MOTION_PARAMS["delta_v"], atol=0.05)
    np.testing.assert_allclose(params["sigmasq_h"][order], MOTION_PARAMS["sigmasq_h"], rtol=0.15)
    assert compute_path_accuracy(latdim("infer", "m.json", y), simulation["state_path"]) > 0.97


def test_similarity_transform_changes_only_the_jacobian(latdim):
    y = simulate_trial(latdim, MOTION_PARAMS, 800)["observations"]
    moved = np.column_stack([transform_coordinates(y), np.angle(np.exp(1j * (y[:, 2] + 2)))])
    original, transformed = (
        latdim("select", data, *DYNAMICS, "--states=1:3")["candidates"] for data in (y, moved)
    )
    for candidate, transformed_candidate in zip(original, transformed, strict=True):
        assert transformed_candidate["log_likelihood"] == pytest.approx(
            candidate["log_likelihood"] + 2 * 799 * np.log(100), abs=1e-4
        )


def test_degrees_are_detected_or_rejected(latdim):
    y = simulate_trial(latdim, MOTION_PARAMS | {"delta_h": [0.1, 0.05]}, 400)["observations"]
    degrees = y * [1, 1, 180 / np.pi]

    def compute_fitted_log_likelihood(values, header="x,y,heading", *flags):
        return latdim("fit", write_csv(latdim, values, header), *DYNAMICS, "--states=1", *flags)[
            "log_likelihood"
        ]

    assert compute_fitted_log_likelihood(degrees) == pytest.approx(compute_fitted_log_likelihood(y))
    assert compute_fitted_log_likelihood(degrees[:8], "X,Y,heading_deg") == pytest.approx(
        compute_fitted_log_likelihood(y[:8])
    )
    y[:, 2] = np.unwrap(y[:, 2])
    assert "--heading-unit" in latdim.read_input_error("fit", y, *DYNAMICS, "--states=1")
    assert compute_fitted_log_likelihood(
        y, "x,y,heading", "--heading-unit=radians"
    ) == pytest.approx(compute_fitted_log_likelihood(degrees))


@pytest.mark.parametrize("seed", [1, 2, 5, 8, 10])
def test_stickiness_is_tuned_to_the_duration(latdim, seed):
    params = MOTION_PARAMS | {
        "pi": [[0.7, 0.3], [0.3, 0.7]],
        "delta_h": [0.05, 0],
        "delta_v": [[1, 0], [0.4, 0]],
    }
    y = simulate_trial(latdim, params, 6000, "--seed", seed)["observations"]
    perturbed = y + np.random.default_rng(seed).normal(0, 1e-9, y.shape)

    def fit_median_duration(data, setting):
        result = latdim("fit", data, *DYNAMICS, "--states=2", "--sample-rate=30", "--set", setting)
        return result["summary"]["median_duration"]

    assert fit_median_duration(y, "stickiness=0") < 0.14
    for duration in (0.25, 0.5):
        actual = fit_median_duration(y, f"duration={duration}")
        assert duration / 1.5 < actual < 1.5 * duration
        assert fit_median_duration(perturbed, f"duration={duration}") == pytest.approx(actual)


def test_gibbs_draws_cover_the_truth(latdim):
    y = simulate_trial(latdim, MOTION_PARAMS, 1500)["observations"]
    result = latdim(
        "infer", latdim.save_model(MOTION_PARAMS, "allo-dynamics"), y, "--set=draws=300"
    )
    turns, trial = np.array(result["delta_h_draws"]), result["trials"][0]
    errors = np.sqrt(
        np.array(MOTION_PARAMS["sigmasq_h"]) / np.sum(trial["state_marginals"], axis=0)
    )
    np.testing.assert_allclose(turns.std(axis=0), errors, rtol=0.25)
    assert (np.abs(turns.mean(axis=0) - MOTION_PARAMS["delta_h"]) < 4 * errors).all()
    assert (
        np.abs(np.subtract(trial["sampled_state_marginals"], trial["state_marginals"])).mean()
        < 0.01
    )


def test_constant_keypoints_have_a_bounded_likelihood(latdim):
    points = simulate_trial(latdim, make_keypoint_params(), 500)["observations"]
    points[150:350] = points[150]
    for frames in (points, points[150:350]):
        for model in (DYNAMICS, ["--dims=1"]):
            result = latdim(
                "select", write_dlc_csv(latdim, frames), *HEADING_FLAGS, *model, "--states=1:2"
            )
            assert all(c["log_likelihood"] < 10 * frames.size for c in result["candidates"])
    assert result["selected"]["states"] == 1


@pytest.mark.parametrize("blind", [False, True])
def test_keypoint_likelihood_matches_a_dense_laplace_integral(latdim, blind):
    steps = 5
    params = {
        name: np.array(value[:1])
        for name, value in make_keypoint_params().items()
        if name in [*MOTION_PARAMS, "Ab", "Q"]
    }
    params |= {
        "pi": [[1]],
        "Cd": make_keypoint_params()["Cd"],
        "sigmasq": np.full(5, 0.002),
        "nu_s": 1e6,
    }
    simulation = simulate_trial(latdim, params, steps)
    if blind:
        params = {
            name: value for name, value in params.items() if name[-2:] not in ("_h", "_v")
        } | {"sigmasq_loc": 2.0}
    points = simulation["observations"].reshape(steps, 5, 2) @ [1, 1j]
    points[2, 3] = np.nan
    confidences = np.random.default_rng(0).uniform(0.5, 1, (steps, 5))
    size = np.sqrt(np.sum(params["Cd"][:, -1] ** 2) / 5)

    def compute_residuals(latents):
        """Returns each Gaussian term's standardised residual and standard deviation."""
        x, placement = (
            latents[: 2 * steps + 6].reshape(-1, 2),
            latents[2 * steps + 6 :].reshape(-1, 3),
        )
        heading, position = placement[:, 2], placement[:, :2] @ [1, 1j]
        pose = (
            make_centring_basis(5)
            @ (x[3:] @ params["Cd"][:, :2].T + params["Cd"][:, 2]).reshape(steps, 4, 2)
        ) @ [1, 1j]
        step = np.diff(position) * np.exp(-1j * heading[:-1])
        seen = ~np.isnan(points)
        planar = [
            (
                (points - position[:, None] - np.exp(1j * heading)[:, None] * pose)[seen],
                0.002 / confidences[seen],
            ),
            (step, 2.0) if blind else (step - 1.5, 0.1),
            (position[:1], (100 * size) ** 2),
        ]
        terms = [
            (part(value), variance) for value, variance in planar for part in (np.real, np.imag)
        ]
        terms += [
            (x[0], 1),
            (np.diff(x[:3], axis=0), 0.25),
            (x[3:] - x[2:-1] @ params["Ab"][0][:, 4:6].T, 0.15),
        ]
        terms += [] if blind else [(np.diff(heading) - 0.1, 0.002)]
        deviations = np.concatenate(
            [np.broadcast_to(np.sqrt(v), e.shape).ravel() for e, v in terms]
        )
        return np.concatenate([e.ravel() for e, _ in terms]) / deviations, deviations

    latents = np.r_[np.zeros(6), simulation["states"].ravel(), simulation["placement"].ravel()]
    for _ in range(10):
        errors, deviations = compute_residuals(latents)
        jacobian = np.transpose(
            [
                (compute_residuals(latents + 1e-6 * e)[0] - errors) / 1e-6
                for e in np.eye(len(latents))
            ]
        )
        latents -= np.linalg.lstsq(jacobian, errors, rcond=None)[0]
    expected = -(errors**2 + np.log(2 * np.pi * deviations**2)).sum() / 2 - (
        steps if blind else 1
    ) * np.log(2 * np.pi)
    expected -= np.linalg.slogdet(jacobian.T @ jacobian / (2 * np.pi))[1] / 2

    file = write_dlc_csv(latdim, np.dstack([points.real, points.imag]), confidences)
    result = latdim("infer", latdim.save_model(params, "allo-keypoint-slds"), file, *HEADING_FLAGS)
    assert result["log_likelihood"] == pytest.approx(expected, abs=0.01)
    np.testing.assert_allclose(
        np.ravel(result["trials"][0]["placement"]), latents[-3 * steps :], atol=1e-3
    )


@pytest.mark.parametrize("axes", [2, 3])
def test_keypoints_with_outliers_give_the_size_and_the_syllables(latdim, axes):
    simulation = simulate_trial(latdim, make_keypoint_params(axes), 700)
    points = simulation["observations"].reshape(700, 5, axes)
    random = np.random.default_rng(0)
    contaminated = points + (random.random((700, 5, 1)) < 0.05) * random.uniform(
        -40, 40, points.shape
    )
    file = write_dlc_csv(latdim, contaminated)
    result = latdim(
        "select", file, *HEADING_FLAGS, "--dims=1:3", "--states=1:3", "--save-model", "m.json"
    )
    assert (result["model"], result["selected"]["dim"], result["selected"]["states"]) == (
        "allo-keypoint-slds",
        2,
        2,
    )
    assert not result["not_applicable"]
    inferred = latdim("infer", "m.json", file)
    assert compute_path_accuracy(inferred, simulation["state_path"]) > 0.95
    assert np.abs(np.reshape(inferred["trials"][0]["imputed"], points.shape) - points).mean() < 0.2
    assert inferred["log_likelihood"] == pytest.approx(
        result["candidates"][4]["log_likelihood"], abs=1e-3
    )


@pytest.mark.parametrize("setting", ["location=aware", "location=blind", "loadings=pca"])
def test_keypoint_fits_are_invariant_to_similarity_transforms(latdim, setting):
    points = simulate_trial(latdim, make_keypoint_params(), 400)["observations"].reshape(400, 5, 2)
    command = [*HEADING_FLAGS, "--dim=2", "--states=2", "--set", setting]
    original, transformed = (
        latdim("fit", write_dlc_csv(latdim, p), *command)
        for p in (points, transform_coordinates(points))
    )
    assert transformed["log_likelihood"] == pytest.approx(
        original["log_likelihood"] + points.size * np.log(100), abs=0.01
    )


@pytest.mark.parametrize("axes", [2, 3])
def test_keypoint_bound_and_poses_are_independent_of_chunk_boundaries(latdim, axes):
    params = make_keypoint_params(axes)
    # With two syllables, the posterior within the gap would have several optima.
    params |= {name: params[name][:1] for name in [*MOTION_PARAMS, "Ab", "Q"]} | {"pi": [[1]]}
    points = simulate_trial(latdim, params, 1200)["observations"].reshape(1200, 5, axes)
    points[440:470] = np.nan
    model = latdim.save_model(params, "allo-keypoint-slds")
    # Each of these ranges has its own chunks, and a different number of them in the two sums.
    whole, middle, head, tail = (
        latdim("infer", model, write_dlc_csv(latdim, points[first:last]), *HEADING_FLAGS)
        for first, last in [(0, 1200), (300, 900), (0, 900), (300, 1200)]
    )
    assert whole["log_likelihood"] + middle["log_likelihood"] == pytest.approx(
        head["log_likelihood"] + tail["log_likelihood"], abs=0.5
    )
    poses = [np.array(result["trials"][0]["smoothed_means"]) for result in (whole, head)]
    np.testing.assert_allclose(poses[0][500:850], poses[1][500:850], atol=0.01)


def test_centroid_is_continuous_when_a_keypoint_is_missing(latdim):
    frames = np.arange(200)
    body = np.array([10, 3 + 4j, 3 - 4j, -5, -11]) + np.outer(np.sin(frames / 60), [4, 0, 0, 0, -4])
    points = np.dstack([body.real + frames[:, None], body.imag])
    confidences = np.ones((200, 5))
    confidences[90:94, 0] = 0.01
    points[90:94, 0] = 500
    points[120:123, 4] = np.nan
    latdim(
        "fit",
        write_dlc_csv(latdim, points, confidences),
        *HEADING_FLAGS,
        *DYNAMICS,
        "--states=1",
        "--save-model",
        "m.json",
    )
    assert np.sqrt(latdim.read_params("m.json")["sigmasq_v"][0]) < 0.02


def test_pose_files_require_heading_flags_and_exclude_unobserved_parts(latdim):
    points = simulate_trial(latdim, make_keypoint_params(), 200)["observations"].reshape(200, 5, 2)
    points[:, 3] = np.nan
    file = write_dlc_csv(latdim, points)
    assert "nose, left, right, tail" in latdim.read_input_error("select", file)
    assert "'nose'" in latdim.read_input_error("select", file, "--front=nsoe", "--back=tail")
    assert "never seen" in latdim.read_input_error("select", file, "--front=nose", "--back=hip")
    data = latdim("fit", file, *HEADING_FLAGS, "--dim=1", "--states=1")["data"]
    assert (data["channels"], data["set_aside"]) == (8, [{"name": "hip", "reason": "never seen"}])


def test_missing_and_low_confidence_frames_add_no_state(latdim):
    points = simulate_trial(latdim, make_keypoint_params(), 700)["observations"].reshape(700, 5, 2)
    confidences = np.ones((700, 5))
    points[550:] = np.nan
    points[200:230], confidences[200:230] = 900, 0.01
    file = write_dlc_csv(latdim, points, confidences)
    result = latdim(
        "select", file, *HEADING_FLAGS, "--dims=2", "--states=1:4", "--save-model", "m.json"
    )
    assert (result["selected"]["states"], result["data"]["missing"]) == (2, 1800)
    confidences[:, 3] = 0.1
    assert (
        latdim("infer", "m.json", write_dlc_csv(latdim, points, confidences))["data"]["channels"]
        == 10
    )


def test_tracking_noise_does_not_shorten_dwell_times(latdim):
    y = simulate_trial(latdim, MOTION_PARAMS, 2000)["observations"]
    y += np.random.default_rng(0).normal(0, [0.15, 0.15, 0.02], y.shape)
    assert latdim("select", y, *DYNAMICS, "--sample-rate=30")["summary"]["median_duration"] > 0.2


def test_other_models_receive_egocentric_coordinates(latdim):
    points = simulate_trial(latdim, make_keypoint_params(), 400)["observations"].reshape(400, 5, 2)
    command = [*HEADING_FLAGS, "--model=gaussian-lds", "--dim=2", "--set=noise=diagonal"]
    original, transformed = (
        latdim("fit", write_dlc_csv(latdim, p), *command)
        for p in (points, 100 * transform_coordinates(points))
    )
    assert transformed["log_likelihood"] == pytest.approx(original["log_likelihood"], abs=0.01)


def test_expected_marginal_likelihood_ranks_a_degraded_fit_last(latdim):
    params = make_keypoint_params()
    file = write_dlc_csv(latdim, simulate_trial(latdim, params, 400)["observations"])
    degraded = params | {"Ab": [params["Ab"][0]] * 2}
    rescaled = params | {"Cd": params["Cd"] * [2, 2, 1], "Q": [q / 4 for q in params["Q"]]}
    models = [latdim.save_model(p, "allo-keypoint-slds") for p in (params, rescaled, degraded)]
    scores = [
        model["score"]
        for model in latdim("rank", file, *HEADING_FLAGS, "--models", *models)["models"]
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
    assert scores[2] < scores[0] - 0.1


def test_mouse_syllables_have_the_target_duration(latdim, real_data):
    mouse = [
        real_data / "pose/mouse_open_field.dlc.csv",
        "--front=Snout",
        "--back=Butt/Proximal Tail",
    ]
    result = latdim("select", *mouse, *DYNAMICS, "--sample-rate=60")
    assert 0.2 < result["summary"]["median_duration"] < 0.8


def test_zoom_of_a_video_adds_no_dimension(latdim):
    files = [ROOT / "tests" / "data" / "answers" / f"pose_{name}.csv" for name in ("a", "b_zoom")]
    result = latdim("select", *files, *HEADING_FLAGS, "--dims", "1:3", "--states", "3:3")
    assert result["selected"]["dim"] == 2
    assert any("zoom" in note for note in result["data"]["notes"])


@pytest.mark.parametrize("model_flags", [["--dim", 2], DYNAMICS])
def test_a_saved_model_segments_a_zoomed_video_alike(latdim, model_flags):
    points = simulate_trial(latdim, make_keypoint_params(), 400)["observations"]
    original, zoomed = (write_dlc_csv(latdim, zoom * points) for zoom in (1, 2.5))
    latdim("fit", original, *HEADING_FLAGS, *model_flags, "--states", 2, "--save-model", "m.json")
    first, second = (latdim("infer", "m.json", path)["trials"][0] for path in (original, zoomed))
    assert first["state_path"] == second["state_path"]
    if "imputed" in first:
        np.testing.assert_allclose(second["imputed"], 2.5 * np.array(first["imputed"]), atol=1e-3)


@pytest.mark.parametrize("model_flags", [["--dim", 2], DYNAMICS])
def test_syllable_plot_shows_each_turn_and_step(latdim, model_flags):
    points = simulate_trial(latdim, make_keypoint_params(), 1500)["observations"]
    flags = [*HEADING_FLAGS, *model_flags, "--states", 2]
    summary = latdim("fit", write_dlc_csv(latdim, points), *flags)["summary"]
    for syllable, state in enumerate(summary["state_table"]):
        rows = [row for row in summary["syllables"] if row["syllable"] == syllable]
        path = [row["ahead"] + 1j * row["sideways"] for row in rows if row["element"] == 1]
        assert len(path) == int(state["median_duration"])
        step = state["step_ahead"] + 1j * state["step_left"]
        expected = step * np.exp(1j * state["turn"] * np.arange(len(path) - 1)).sum()
        assert abs(path[-1] - expected) < 0.3 * abs(expected)
        assert sum(row["element"] == 0 for row in rows) == 4 * (len(PARTS) + 1)


def test_single_coordinates_lose_their_low_confidence_points(latdim):
    random = np.random.default_rng(0)
    confidences = np.ones((100, 5))
    confidences[::10, 0] = 0.1
    path = write_dlc_csv(latdim, random.standard_normal((100, 10)), confidences)
    result = latdim("fit", path, "--columns", "nose_x,tail_y", "--dim", 0)
    assert result["data"]["missing"] == 10


def test_positions_rounded_to_pixels_add_no_state(latdim):
    random = np.random.default_rng(0)
    states = np.repeat(random.choice(3, size=100), 25)
    heading = np.cumsum(np.array([0, 0.08, -0.05])[states] + 0.03 * random.standard_normal(2500))
    steps = np.array([1.2, 0.6, 0.3])[states] + random.standard_normal((2500, 2)) @ [0.2, 0.2j]
    path = np.cumsum(steps * np.exp(1j * heading)).round()
    frames = np.column_stack([path.real, path.imag, np.angle(np.exp(1j * heading))])
    result = latdim("select", write_csv(latdim, frames, "x,y,heading"), *DYNAMICS)
    assert result["selected"]["states"] == 3
