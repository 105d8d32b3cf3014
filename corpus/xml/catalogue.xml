<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE shelf [
  <!ELEMENT shelf (box*)>
  <!ELEMENT box (#PCDATA|label)*>
  <!ELEMENT label EMPTY>
  <!ATTLIST box id ID #REQUIRED size (small|large) "small">
  <!ENTITY contents "nuts &amp; bolts">
]>
<shelf>
  <!-- two boxes -->
  <box id="a">&contents;<label/></box>
  <box id="b" size="large"><![CDATA[<washers>]]>&#x263A;</box>
  <?sort by="id"?>
</shelf>
