<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS for large images. Its default shared-memory segment of 512 kB is smaller than one 720p frame, so
  best-effort frames are dropped and reliable ones are late. UDP stays on, for other machines.

  Set this for the camera driver as well as for the tracker: the segment is the sender's.
    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/this/file    (Humble, Jazzy)
    export FASTDDS_DEFAULT_PROFILES_FILE=/path/to/this/file     (Kilted and later)
  Each process takes 32 MB of /dev/shm; Docker's default of 64 MB is too small.

  On Humble, ROS_LOCALHOST_ONLY=1 adds a loopback transport but leaves ours on. To stay on one machine there,
  delete `network` from userTransports below.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>network</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>network</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
