from hftrack_ros import Tracker
from hftrack_ros.demo.recording import score_scene
from hftrack_ros.demo.scene import Scene


def follow(scene, model):
    tracker, results = Tracker.load(model, device="cpu"), {}
    for stamp, image, events in scene.play():
        target = tracker.update(image, events) if results else tracker.init(image, scene.boxes[0], events)
        results[stamp] = target.box, target.state
    return score_scene(scene, results)


def test_simulated_events_carry_the_car_through_the_dark():
    scene = Scene(start=3.0, seconds=4.5)
    assert follow(scene, "hftrack-small").dark_success > follow(scene, "wdt-small").dark_success + 20


def test_the_car_is_found_again_after_the_roof():
    accuracy = follow(Scene(start=9.0, seconds=4.5), "hftrack-small")
    assert accuracy.after_roof_success > 50
    assert (
        accuracy.hidden_tracking < 25
    )  # a third of the car still shows in the first and last of these frames
