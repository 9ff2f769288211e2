<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>whogoes, the gate between your messages and your agents</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>PC\Ann &amp; Co</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Owner"><UserId>PC\Ann &amp; Co</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner">
    <Exec><Command>&#34;/home/Zoë O&#39;Brien &amp; &lt;Co&gt; 100%h $HOME/bin/whogoes&#34;</Command><Arguments>&#34;serve&#34; &#34;--service&#34; &#34;/home/Zoë O&#39;Brien &amp; &lt;Co&gt; 100%h $HOME&#34;</Arguments></Exec>
  </Actions>
</Task>
