--- !u!74 &7400000
AnimationClip:
  m_ObjectHideFlags: 0
  m_Name: {{name}}
  serializedVersion: 6
  m_Legacy: 0
  m_SampleRate: 60
  m_WrapMode: 0
  m_AnimationClipSettings:
    serializedVersion: 2
    m_StartTime: 0
    m_StopTime: 0
    m_LoopTime: 0
  m_FloatCurves:
{{curves}}  m_EditorCurves:
{{curves}}  m_Events: []
