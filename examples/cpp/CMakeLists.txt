# cmake -S . -B build -DCMAKE_PREFIX_PATH=<where cinn is installed> && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(softmax LANGUAGES CXX)

find_package(cinn REQUIRED)
add_executable(softmax softmax.cc)
target_link_libraries(softmax PRIVATE cinn::cinn)
