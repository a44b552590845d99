<?xml version="1.0" encoding="utf-8"?>
<sketch id="1">
  <point x="0" y="20" pressure="127" time="0" name="point" id="a0" />
  <point x="20" y="20" pressure="127" time="10" name="point" id="a1" />
  <point x="25" y="10" pressure="127" time="20" name="point" id="a2" />
  <point x="35" y="30" pressure="127" time="30" name="point" id="a3" />
  <point x="45" y="10" pressure="127" time="40" name="point" id="a4" />
  <point x="50" y="20" pressure="127" time="50" name="point" id="a5" />
  <point x="80" y="20" pressure="127" time="60" name="point" id="a6" />
  <point x="80" y="5" pressure="127" time="70" name="point" id="a7" />
  <point x="80" y="35" pressure="127" time="80" name="point" id="a8" />
  <point x="88.5" y="5" pressure="127" time="90" name="point" id="a9" />
  <point x="88.5" y="35" pressure="127" time="100" name="point" id="a10" />
  <shape type="substroke" id="b0">
    <arg type="point">a0</arg>
  </shape>
  <shape type="substroke" id="b1">
    <arg type="point">a1</arg>
    <arg type="point">a2</arg>
    <arg type="point">a3</arg>
    <arg type="point">a4</arg>
    <arg type="point">a5</arg>
  </shape>
  <shape type="substroke" id="b2">
    <arg type="point">a6</arg>
  </shape>
  <shape type="substroke" id="b3">
    <arg type="point">a7</arg>
    <arg type="point">a8</arg>
  </shape>
  <shape type="substroke" id="b4">
    <arg type="point">a9</arg>
    <arg type="point">a10</arg>
  </shape>
  <shape type="stroke" id="c0">
    <arg type="substroke">b0</arg>
    <arg type="substroke">b1</arg>
    <arg type="substroke">b2</arg>
  </shape>
  <shape type="stroke" id="c1">
    <arg type="substroke">b3</arg>
  </shape>
  <shape type="stroke" id="c2">
    <arg type="substroke">b4</arg>
  </shape>
  <shape type="resistor" id="d0">
    <arg type="substroke">b1</arg>
  </shape>
  <shape type="capacitor" id="d1">
    <arg type="substroke">b3</arg>
    <arg type="substroke">b4</arg>
  </shape>
</sketch>
