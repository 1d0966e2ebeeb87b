# conda env create -f environment.yml && conda activate modrec
name: modrec
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - cxx-compiler
  - gnuradio-core
  - gnuradio-grc
  - gnuradio-qtgui
  - gnuradio-soapy
  - gnuradio-zeromq
  - pyqtgraph
  - pytorch-cpu>=2.11 # or pytorch-gpu
  - pip
  - pip:
      - .
