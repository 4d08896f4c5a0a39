# make demo, make test and make setup each do all the set-up they need, into .venv/, build/ and install/.
# They use the sourced ROS 2 if there is one, and ROS wheels from PyPI if not.

# Used when .venv is made. For example: make test PYTHON=python3.10 WHEELS=kilted PINS="'numpy<2'"
PYTHON ?= python3
WHEELS ?= jazzy
# As in ROS's own packages. The tests that compare with cv_bridge need OpenCV 4.
PINS ?= 'opencv-contrib-python-headless<5' $(if $(filter humble jazzy kilted,$(ROS_DISTRO)),'numpy<2')

SHELL := bash
INSTALLED := .venv/installed-$(or $(ROS_DISTRO),$(WHEELS)-wheels)
IN_VENV := source .venv/bin/activate &&
IN_ROS := $(IN_VENV) source install/local_setup.bash &&

.PHONY: demo test lint setup clean

demo: setup
	$(IN_ROS) hftrack demo

test: lint
	$(IN_ROS) python -m pytest $(PYTEST_ARGS)

lint: setup
	$(IN_VENV) ruff format --check && ruff check && lint-imports --no-logo && mypy

# A stand-in message package is built only if the real one is missing.
setup: $(INSTALLED)
	$(IN_VENV) python -m colcon --log-base /dev/null build --symlink-install \
	  --paths . $$(python scripts/missing_interfaces.py) --cmake-args -Wno-dev --no-warn-unused-cli

$(INSTALLED): pyproject.toml setup.py $(wildcard requirements/*.txt)
	$(if $(filter-out $@,$(wildcard .venv/installed-*)),$(error .venv is for another ROS: run `make clean`))
	test -x .venv/bin/pip || $(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv
	$(IN_VENV) python -m pip install --quiet --upgrade pip
	$(IN_VENV) PYTHONWARNINGS=ignore python -m pip install --quiet --no-compile -r requirements/dev.txt $(PINS) \
	  -r requirements/$(if $(ROS_DISTRO),colcon,ros-$(WHEELS)).txt
	$(if $(ROS_DISTRO),,$(IN_VENV) scripts/adopt_ros_wheels.sh)
	touch $@

clean:
	rm -rf .venv build install
