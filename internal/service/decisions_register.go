package service

const decisionsRegister = "decisions"
