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
  - pip
  - pip:
      - torch==2.13.0 # conda-forge's builds of torch and GNU Radio need different versions of fmt
      - .
