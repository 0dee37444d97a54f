# From the checkout: micromamba create -f environment.yml (or conda env create -f environment.yml)
name: wa_lab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch>=2.11
  - torchvision>=0.26
  - numba>=0.61
  - numpy>=2.0
  - pandas>=3.0
  - pyarrow>=16
  - scipy>=1.13
  - scikit-image>=0.25
  - jupyterlab>=4.2
  - ipywidgets>=8.1
  - plotly>=6.3
  - pip
  - pip:
      # wa_lab brings the rest from PyPI: conda-forge lacks lpips, and its PyAV for Python 3.11 is too old.
      - --editable .
