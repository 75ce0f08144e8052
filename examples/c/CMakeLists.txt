cmake_minimum_required(VERSION 3.20)
project(render LANGUAGES C)

find_package(shoal 0.1 REQUIRED)
add_executable(render render.c)
target_link_libraries(render PRIVATE shoal::shoal)
