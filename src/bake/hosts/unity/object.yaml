--- !u!1 &{{id}}0
GameObject:
  m_ObjectHideFlags: 0
  serializedVersion: 6
  m_Component:
  - component: {fileID: {{id}}1}
{{components}}  m_Layer: {{layer}}
  m_Name: {{name}}
  m_TagString: Untagged
  m_IsActive: 1
--- !u!4 &{{id}}1
Transform:
  m_ObjectHideFlags: 0
  m_GameObject: {fileID: {{id}}0}
  m_LocalRotation: {x: 0, y: 0, z: 0, w: 1}
  m_LocalPosition: {x: 0, y: {{y}}, z: 0}
  m_LocalScale: {x: {{width}}, y: {{height}}, z: {{height}}}
  m_Children: [{{children}}]
  m_Father: {fileID: {{parent}}}
