  m_Material: {{material}}
  m_InitSource: 0
  m_InitMaterial: {fileID: 0}
  m_InitColor: {r: 0, g: 0, b: 0, a: 0}
  m_InitTexture: {fileID: 0}
  m_UpdateMode: 1
  m_InitializationMode: 0
  m_UpdateZoneSpace: 0
  m_CurrentUpdateZoneSpace: 0
  m_UpdatePeriod: 0
  m_ShaderPass: 0
  m_CubemapFaceMask: 4294967295
  m_DoubleBuffered: {{double_buffered}}
  m_WrapUpdateZones: 0
  m_UpdateZones:
