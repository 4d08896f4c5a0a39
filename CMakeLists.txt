cmake_minimum_required(VERSION 3.16)
project(hftrack_ros)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Annotation.msg
  msg/Annotations.msg
  msg/Estimate.msg
  msg/EstimateArray.msg
  msg/ScoreMap.msg
  msg/Target.msg
  msg/TargetArray.msg
  msg/View.msg
  srv/ClearTarget.srv
  srv/SetTarget.srv
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs)

# CMake refuses to export a path inside the source tree, and NumPy's headers lie there, in .venv.
set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

foreach(node dv_camera follow overlay player tracker)
  configure_file(scripts/node.in executables/${node}_node @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/executables/${node}_node DESTINATION lib/${PROJECT_NAME})
endforeach()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test TIMEOUT 3600 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# rosidl has already claimed the Python package of this name, so ours is installed over it.
# This must come last: from Lyrical on, ament_package() installs rosidl's empty __init__.py.
ament_get_python_install_dir(python_dir)
install(DIRECTORY hftrack_ros/ DESTINATION ${python_dir}/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)
install(DIRECTORY weights DESTINATION ${python_dir}/${PROJECT_NAME})
install(DIRECTORY config/training/ DESTINATION ${python_dir}/${PROJECT_NAME}/recipes)
