# The build's dependencies from conda-forge, for machines without root:
#     conda env create -f environment.yml && conda activate pinnfleet
# nvcc comes from the machine's CUDA Toolkit. Three small libraries are not listed here, and must be installed from
# their sources into $CONDA_PREFIX: Random123 and PEGTL 3, which are only headers, and libcsv.
name: pinnfleet
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - cli11
  - eigen 3.4.*
  - fmt 9.*
  - libhwy
  - nlohmann_json
  - sundials 6.*
  - tomlplusplus
  - xxhash
  # For the tests
  - benchmark
  - gmock
  - gtest
  - libboost-devel
  - openblas
  - fortran-compiler
  - pkg-config
  - pybind11
  - python
  - numpy
  - tqdm
