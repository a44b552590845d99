<?xml version="1.0" encoding="utf-8"?>
<Gesture Name="plus~01" Subject="1" NumPts="5">
  <Stroke index="1">
    <Point X="0" Y="10" T="0"/>
    <Point X="10" Y="11" T="10"/>
    <Point X="20" Y="10" T="20"/>
  </Stroke>
  <Stroke index="2">
    <Point X="10" Y="0" T="200"/>
    <Point X="10" Y="20" T="210"/>
  </Stroke>
</Gesture>
