"""Cars and buildings as sunlit quadrilaterals, and the camera that draws them."""

from dataclasses import dataclass

import cv2
import numpy as np

from hftrack_ros.demo.terrain import SUN

Colour = tuple[int, int, int]  # BGR

_FACES = np.array([(0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7), (4, 5, 6, 7)])  # sides, then top
_GLASS, _RUBBER, _WHITE = (84, 62, 44), (28, 28, 30), (245, 245, 245)


@dataclass(frozen=True)
class Solid:
    """Faces in drawing order. Its own x points forward and z up."""

    faces: np.ndarray  # (n, 4, 3), anticlockwise from outside
    colours: np.ndarray  # (n, 3)

    def __add__(self, other: "Solid") -> "Solid":
        return Solid(np.vstack([self.faces, other.faces]), np.vstack([self.colours, other.colours]))

    def placed(self, x: float, y: float, heading: float) -> "Solid":
        cos, sin = np.cos(heading), np.sin(heading)
        return Solid(
            self.faces @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + (x, y, 0), self.colours
        )


def block(
    centre: tuple[float, float, float],
    size: tuple[float, float, float],
    sides: Colour,
    top: Colour | None = None,
    taper: tuple[float, float] = (1, 1),
) -> Solid:
    """A box that stands on `centre`, with a top that is `taper` times its base."""
    base = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * size / 2
    corners = np.vstack([base, base * (*taper, 1) + (0, 0, size[2])]) + centre
    return Solid(corners[_FACES], np.array([sides] * 4 + [top or sides], float))


def car(paint: Colour, striped: bool = False) -> Solid:
    body = block((0, 0, 4), (54, 25, 9), paint, taper=(0.96, 0.9))
    wheels = [block((x, y, 0), (11, 4, 9), _RUBBER, taper=(0.7, 1)) for x in (-16, 16) for y in (-11.5, 11.5)]
    solid = sum(wheels[1:], wheels[0]) + body
    for y in -7, 7:
        solid += block((24, y, 13), (3, 5, 0.1), (200, 250, 255))
    if striped:
        solid += block((0, 0, 13), (51, 6, 0.1), _WHITE)
    solid += block((-4, 0, 13), (31, 22, 8), _GLASS, paint, taper=(0.6, 0.8))
    if striped:
        solid += block((-4, 0, 21), (18, 6, 0.1), _WHITE) + block((-25, 0, 16), (5, 25, 1.5), _RUBBER)
    return solid


def bus(paint: Colour) -> Solid:
    solid = block((0, 0, 2), (96, 27, 12), paint) + block((0, 0, 14), (96, 27, 9), _GLASS)
    return (
        solid
        + block((0, 0, 23), (96, 27, 3), paint, _WHITE)
        + block((-14, 0, 26), (26, 14, 3), (170, 170, 170))
    )


def house(length: float, width: float, height: float, roof: Colour) -> Solid:
    solid = block((0, 0, 0), (length, width, height), (196, 214, 226))
    for x in np.arange(10 - length / 2, length / 2 - 6, 16):
        solid += block((x, -width / 2, height * 0.35), (7, 0.2, height * 0.35), _GLASS)
    return solid + block((0, 0, height), (length + 6, width + 6, width * 0.3), roof, taper=(0.8, 0.03))


def hall(length: float, width: float, height: float) -> Solid:
    """A building with open ends, for the road to pass through."""
    solid = house(length, width, height, (128, 118, 104))
    solid.colours[[1, 3]] = _RUBBER
    return solid


def windmill(turn: float) -> Solid:
    """Its sails face south, turned by an angle."""
    solid = block((0, 0, 0), (30, 30, 62), (214, 222, 228), taper=(0.6, 0.6))
    solid += block((0, 0, 62), (22, 22, 14), (60, 70, 110), taper=(0.1, 0.1))
    across, along = np.array([0, 10, 10, 0]), np.array([3, 12, 48, 48])
    for angle in turn + np.arange(4) * np.pi / 2:
        cos, sin = np.cos(angle), np.sin(angle)
        sail = np.column_stack([across * cos - along * sin, np.full(4, -18), 60 + across * sin + along * cos])
        solid += Solid(sail[None], np.array([(255.0, 255, 255)]))
    return solid


class Camera:
    """A pinhole at `position` that looks at a point, and is then turned down and to the left by `turn`."""

    def __init__(
        self,
        matrix: np.ndarray,
        position: np.ndarray,
        aim: np.ndarray,
        roll: float,
        turn: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        forward = (aim - position) / np.linalg.norm(aim - position)
        right = np.cross(forward, (np.sin(roll), 0, np.cos(roll)))
        right /= np.linalg.norm(right)
        self.position = position
        turned = cv2.Rodrigues(np.array([*turn, 0.0]))[0]
        self._projection = matrix @ turned @ np.array([right, np.cross(forward, right), forward])

    def project(self, points: np.ndarray) -> np.ndarray:
        seen = (points - self.position) @ self._projection.T
        return seen[..., :2] / seen[..., 2:]

    def view(self, ground: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        homography = self._projection @ np.column_stack([(1, 0, 0), (0, 1, 0), -self.position])
        return cv2.warpPerspective(ground, homography, size, borderMode=cv2.BORDER_REFLECT)

    def outline(self, solid: Solid) -> np.ndarray:
        """The convex hull of a solid in the image."""
        return cv2.convexHull(self.project(solid.faces).reshape(-1, 2).astype(np.float32))[:, 0]

    def draw(self, image: np.ndarray, solids: list[Solid]) -> None:
        """All the shadows, then the solids in the order given."""
        size = np.array(image.shape[1::-1])
        solids = [each for each in solids if (abs(self.project(each.faces[0, 0]) / size - 0.5) < 0.85).all()]
        shade = image.copy()
        for solid in solids:
            cast = self.project(solid.faces - solid.faces[..., 2:] * SUN / SUN[2]).reshape(-1, 2)
            cv2.fillConvexPoly(shade, cv2.convexHull(_fixed(cast)), (24, 16, 12), cv2.LINE_AA, 4)
        cv2.addWeighted(image, 0.6, shade, 0.4, 0, dst=image)
        for solid in solids:
            first, second, third, fourth = solid.faces.transpose(1, 0, 2)
            normals = np.cross(third - first, fourth - second)
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            facing = (normals * (self.position - first)).sum(axis=1) > 0
            lit = solid.colours * (0.58 + 0.5 * (normals @ SUN).clip(0))[:, None]
            for face, colour in zip(
                _fixed(self.project(solid.faces[facing])), lit[facing].tolist(), strict=True
            ):
                cv2.fillConvexPoly(image, face, colour, cv2.LINE_AA, 4)


def _fixed(points: np.ndarray) -> np.ndarray:
    """OpenCV draws at fractions of a pixel from integers with four bits of fraction."""
    return np.rint(16 * points).astype(np.int32)
