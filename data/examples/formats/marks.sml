<?xml version="1.0"?>
<MSTrainingModel>
  <type name="plus">
    <example label="+" numStrokes="2">
      <stroke points="0 10 0 10 11 10 20 10 20"/>
      <stroke points="10 0 90 10 20 100"/>
    </example>
  </type>
  <type name="tick">
    <example label="+" numStrokes="1">
      <stroke points="0 6 0 4 10 10 12 0 20"/>
    </example>
  </type>
</MSTrainingModel>
