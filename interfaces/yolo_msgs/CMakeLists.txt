cmake_minimum_required(VERSION 3.16)
project(yolo_msgs)
include(../messages.cmake)
